//! What Stanchion stores for a user. Each format carries a version, and later releases read earlier ones.

pub mod audit;
