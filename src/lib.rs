//! Laneway.
