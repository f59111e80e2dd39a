//! Lanes and tiers for a [`Builder`](crate::Builder). Each method sets the key of its name in `config.json`.

pub use serde_json::{Value, json};

macro_rules! entries {
    ($($(#[$doc:meta])* $name:ident { $($(#[$key_doc:meta])* $key:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone)]
        #[must_use]
        pub struct $name(pub(crate) Value);

        impl $name {
            /// An entry called `id`, whose work is done by `product`, such as `claude`, `gpt` or a driver of yours.
            pub fn new(id: &str, product: &str) -> Self {
                Self(json!({ "id": id, "worker": product }))
            }
            $($(#[$key_doc])*
            pub fn $key(mut self, $key: $type) -> Self {
                self.0[stringify!($key)] = $key.into();
                self
            })*
        }
    )*};
}

entries! {
    /// The settings of a lane: a queue of jobs on one product, with a thread that remembers.
    LaneConfig {
        /// Says what the lane is for. Its worker is told.
        role: &str,
        /// Sets the lane's model, in the product's own words.
        model: &str,
        /// Sets the lane's reasoning effort, in the product's own words.
        effort: &str,
    }
    /// The settings of one tier of the ladder.
    TierConfig {
        /// Sets the tier's model, in the product's own words.
        model: &str,
        /// Sets the tier's reasoning effort, in the product's own words.
        effort: &str,
        /// Sets the hardest difficulty that the tier should get. The default is 11 less its position.
        ceiling: u8,
        /// Says what the tier is good at, for [`Task::needs`](crate::Task::needs).
        tags: &[&str],
    }
}
