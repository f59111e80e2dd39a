//! What a confined worker cannot do.
