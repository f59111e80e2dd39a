//! A key and the address that it was made for pass together or not at all.
//!
//! An agent that is pointed at a gateway, and lacks that gateway's key, sends its stored login there instead. One that
//! has the key and lacks the address sends the key to its vendor.

use crate::{
    Failure, FailureKind,
    model::{Product, Vars},
};

/// The variables by which agents are pointed at one vendor's API.
#[derive(Debug, PartialEq, Eq)]
pub struct Vendor {
    /// The vendor's own host, for which its logins were made.
    pub host: &'static str,
    /// The variables that hold an address.
    pub address_vars: &'static [&'static str],
    /// The variables that may hold a gateway's key.
    pub keys: &'static [&'static str],
    /// The one of the `keys` that is sent beside a login, and not in its place.
    pub headers_var: Option<&'static str>,
}

/// Fails if a worker of `product`, with `env` and without the `withheld` variables, would use half of such a pair.
pub fn check_paired(product: &Product, env: &Vars, withheld: &[String]) -> Result<(), Failure> {
    let lacking = |names: &'static [&str]| names.iter().find(|name| withheld.iter().any(|it| it == *name));
    let given = |names: &'static [&str]| names.iter().filter(|name| env.get(name).is_some());
    let has_key = |vendor: &Vendor| vendor.has_key(|key| env.get(key).is_some());
    let vendors = product.traits.vendors;
    for vendor @ Vendor { address_vars, keys, .. } in vendors {
        // A server on this machine that the config names is the user's own, and may be meant for the login.
        let is_gateway = |name: &&&str| {
            !product.env.get(name).is_some_and(is_on_this_machine)
                && !env.get(name).is_some_and(|it| vendor.is_at(it))
        };
        // A product that has been given another vendor's key can do without a pair that is withheld whole.
        let missed = lacking(address_vars).filter(|_| !vendors.iter().any(has_key));
        if let Some((address, key)) = given(address_vars).find(is_gateway).or(missed).zip(lacking(keys))
            && !has_key(vendor)
        {
            return Err(half_withheld(product, address, key, key));
        }
        if let Some((address, key)) = lacking(address_vars).zip(given(keys).next())
            && given(address_vars).next().is_none()
        {
            return Err(half_withheld(product, address, key, address));
        }
    }
    Ok(())
}

impl Vendor {
    /// Whether `url` is neither the vendor's own nor on this machine.
    pub fn is_gateway(&self, url: &str) -> bool {
        !self.is_at(url) && !is_on_this_machine(url)
    }

    /// Whether a variable that `is_given` is sent in the place of a login.
    pub(super) fn has_key(&self, is_given: impl Fn(&str) -> bool) -> bool {
        self.keys.iter().any(|key| Some(*key) != self.headers_var && is_given(key))
    }

    pub(super) fn is_at(&self, url: &str) -> bool {
        host_of(url).eq_ignore_ascii_case(self.host)
    }
}

fn is_on_this_machine(url: &str) -> bool {
    matches!(host_of(url), "localhost" | "127.0.0.1" | "[::1]")
}

fn host_of(url: &str) -> &str {
    let authority = url.split_once("://").and_then(|(_, rest)| rest.split('/').next()).unwrap_or_default();
    authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(authority, |it| it.0)
}

fn half_withheld(product: &Product, address: &str, key: &str, withheld: &str) -> Failure {
    let message = format!(
        "{address} and {key} go together, but {withheld} is a secret and is withheld, so {} could send a login to \
         the wrong address. To use both, add this to the config: {}. To use neither, unset them. Then run the task again",
        product.label,
        pass_env_line(product, withheld)
    );
    Failure::new(FailureKind::KeyWithheld, message)
}

/// The line of the config that passes the variable `name` to `product`.
pub fn pass_env_line(product: &Product, name: &str) -> String {
    format!(r#""workers": {{ "{}": {{ "passEnv": ["{name}"] }} }}"#, product.id)
}
