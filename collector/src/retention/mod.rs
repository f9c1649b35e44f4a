//! Retention.

#[derive(Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {}

#[derive(Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {}

pub fn routes() -> crate::server::Routes {
    Default::default()
}

pub async fn start(
    _app: &crate::app::App,
    _work: &mut tokio::task::JoinSet<()>,
) -> anyhow::Result<()> {
    Ok(())
}

pub fn check(_config: &crate::config::Config) -> anyhow::Result<()> {
    Ok(())
}
