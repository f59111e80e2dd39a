//! What the lanes of one product have in common: its models, and the login and the plan of each account.

use std::{
    collections::{HashMap, hash_map},
    time::Duration,
};

use laneway_core::{
    Failure, ProductId, StoreError, Timestamp,
    model::{
        config::Product,
        quota::{Account, QuotaReading},
    },
    records::Records,
    view::Model,
};
use parking_lot::Mutex;

use crate::now;

/// The pause before a stalled product is tried again. It doubles each time.
const STALL_PAUSE: Duration = Duration::from_secs(30);
/// After this many tries, it is left alone until a person acts.
const STALL_TRIES: u32 = 6;
/// How long a product is taken to be signed out once it has said so.
const SIGNED_OUT_FOR: Duration = Duration::from_mins(1);
/// How long a list of models is reused.
const MODELS_AGE: Duration = Duration::from_mins(10);

pub(crate) struct ProductBoard {
    records: Records,
    entries: Mutex<HashMap<ProductId, Entry>>,
}

#[derive(Default)]
struct Entry {
    /// By the account's profile, since signing in changes its payer.
    stalls: HashMap<String, Stall>,
    /// By the account's payer.
    readings: HashMap<String, Option<QuotaReading>>,
    models: Option<Listing>,
    /// Whether it said that it is signed out, and when.
    signed_out: Option<(bool, Timestamp)>,
}

struct Listing {
    at: Timestamp,
    /// Under other settings it may be another program, or another server.
    settings: Product,
    models: Vec<Model>,
}

struct Stall {
    failure: Failure,
    at: Timestamp,
    tries: u32,
    until: Option<Timestamp>,
}

impl ProductBoard {
    pub fn new(records: Records) -> Self {
        Self { records, entries: Mutex::default() }
    }

    /// Why the product last refused an account's work, and when it is tried again, if not only when a person acts.
    pub fn stall(&self, product: &ProductId, account: &Account) -> Option<(Failure, Option<Timestamp>)> {
        self.with(product, |entry| {
            entry.stalls.get(&account.profile).map(|stall| (stall.failure.clone(), stall.until))
        })
    }

    pub fn set_stall(&self, product: &ProductId, account: &Account, failure: &Failure) {
        self.with(product, |entry| {
            let last = entry.stalls.get(&account.profile);
            // Attempts that were running side by side when the product stalled are one try.
            if last.is_some_and(|last| last.until.is_none_or(|until| until > now())) {
                return;
            }
            let tries = last.map_or(0, |last| last.tries + 1);
            let until = (tries < STALL_TRIES).then(|| now() + STALL_PAUSE * (1 << tries));
            entry
                .stalls
                .insert(account.profile.clone(), Stall { failure: failure.clone(), at: now(), tries, until });
        });
    }

    /// Lets the next job try the product at once, unless it refused within the last `rest`. Says whether it will.
    pub fn retry_now(&self, product: &ProductId, rest: Duration) -> bool {
        self.with(product, |entry| {
            let mut is_hastened = false;
            for stall in entry.stalls.values_mut().filter(|stall| now().since(stall.at) >= rest) {
                (stall.until, is_hastened) = (Some(Timestamp(0)), true);
            }
            is_hastened
        })
    }

    /// Says whether it was stalled.
    pub fn clear_stall(&self, product: &ProductId, account: &Account) -> bool {
        self.with(product, |entry| entry.stalls.remove(&account.profile).is_some())
    }

    /// All that is known of an account's plan, once `news` is taken in.
    pub fn reading(
        &self,
        product: &ProductId,
        account: &Account,
        news: Option<QuotaReading>,
    ) -> Result<Option<QuotaReading>, StoreError> {
        self.with(product, |entry| {
            let known = match entry.readings.entry(account.payer.clone()) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(place) => place.insert(self.records.reading(product, account)?),
            };
            if let Some(news) = news {
                let known = known.get_or_insert_with(|| QuotaReading::empty(Timestamp(0)));
                known.merge(QuotaReading { models: Vec::new(), ..news }, now());
            }
            Ok(known.clone())
        })
    }

    pub fn is_signed_out(&self, product: &ProductId) -> Option<bool> {
        let known = self.with(product, |entry| entry.signed_out);
        known.filter(|(is_out, at)| !is_out || now().since(*at) < SIGNED_OUT_FOR).map(|(is_out, _)| is_out)
    }

    pub fn set_signed_out(&self, product: &ProductId, is_out: bool) {
        self.with(product, |entry| entry.signed_out = Some((is_out, now())));
    }

    pub fn models(&self, product: &Product) -> Option<Vec<Model>> {
        let is_good = |it: &&Listing| now().since(it.at) < MODELS_AGE && it.settings == *product;
        self.with(&product.id, |entry| entry.models.as_ref().filter(is_good).map(|it| it.models.clone()))
    }

    pub fn set_models(&self, product: &Product, models: &[Model]) {
        let listing = Listing { at: now(), settings: product.clone(), models: models.to_vec() };
        self.with(&product.id, |entry| entry.models = Some(listing));
    }

    fn with<T>(&self, product: &ProductId, action: impl FnOnce(&mut Entry) -> T) -> T {
        action(self.entries.lock().entry(product.clone()).or_default())
    }
}
