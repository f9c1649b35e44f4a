//! What every layer needs, and what knows nothing of the product.

pub mod clock;
mod error;
pub mod ids;
pub mod metrics;
pub mod random;
pub mod text;
pub mod values;

pub use error::Error;
