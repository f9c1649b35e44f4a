//! Fleet.

pub fn routes() -> crate::server::Routes {
    Default::default()
}
