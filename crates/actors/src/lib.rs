//! Laneway's supervisor tree.
