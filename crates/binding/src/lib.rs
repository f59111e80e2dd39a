//! Laneway's supervisor as hosts see it.
