//! Alerts.

#[derive(Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {}

#[derive(Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Channel {}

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

pub async fn forget(_db: &mut crate::store::Db, _gone: &crate::views::Gone) -> sqlx::Result<()> {
    Ok(())
}
