//! The pages about signing in and about who may.

mod sign_in;

pub use sign_in::to_sign_in;

use super::Access;
use crate::server::Routes;

pub fn routes() -> Routes {
    Routes::default()
        .get("/sign-in", Access::Public, sign_in::show)
        .post("/sign-in", Access::Public, sign_in::submit)
        .post("/sign-out", Access::Public, sign_in::sign_out)
}
