//! Which products and lanes are on offer.
