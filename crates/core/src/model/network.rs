//! The hosts that a job's commands may reach.

use std::{net::Ipv4Addr, str::FromStr};

use derive_more::Display;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::{
    Error, Result,
    base::{limits, text::one_line},
};

/// A host's name, which may begin with `*.` or be `*` alone, or its IPv4 address; and perhaps one port.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Display, SerializeDisplay, DeserializeFromStr)]
#[display("{name}{}", port.map(|port| format!(":{port}")).unwrap_or_default())]
pub struct NetworkHost {
    name: String,
    port: Option<u16>,
}

impl NetworkHost {
    /// The host's name or address, in lower case.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The host's port, if it is a server on the user's own machine.
    pub fn local_port(&self) -> Option<u16> {
        self.port.filter(|_| self.is_local())
    }

    fn is_local(&self) -> bool {
        self.name == "localhost" || self.name.parse().is_ok_and(|address: Ipv4Addr| address.is_loopback())
    }
}

/// Reads `name`, `name:port`, or a URL, of which only the host and the port count.
impl FromStr for NetworkHost {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let after_scheme = text.trim().split_once("://").map_or(text.trim(), |(_, rest)| rest);
        let authority = after_scheme.split(['/', '?', '#']).next().unwrap_or_default();
        // A login is left out of the messages too.
        let address = authority.rsplit('@').next().unwrap_or_default().to_ascii_lowercase();
        let shown = one_line(&address, limits::NAME_BYTES);
        let mistake = |advice: &str| Error::Usage(format!("`{shown}` {advice}"));
        let not_a_host =
            || mistake("is not a host; write it like api.example.com, *.example.com or localhost:5432");
        let (name, port) = match address.split_once(':') {
            Some((name, port)) => {
                (name, Some(port.parse().ok().filter(|it| *it > 0).ok_or_else(not_a_host)?))
            }
            None => (&*address, None),
        };
        let is_label = |label: &str| {
            !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_')
        };
        let is_name = name == "*" || name.strip_prefix("*.").unwrap_or(name).split('.').all(is_label);
        if !is_name || name.len() > 253 || name.starts_with('-') {
            return Err(not_a_host());
        }
        let host = Self { name: name.to_owned(), port };
        if host.is_local() && port.is_none() {
            return Err(mistake("needs the port of the server that you mean, like localhost:5432"));
        }
        Ok(host)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_host_is_read_as_people_write_it() {
        for (text, host, local_port) in [
            (" API.Example.com ", "api.example.com", None),
            ("https://me:secret@mirror.example:8443/simple/?a=b", "mirror.example:8443", None),
            ("*.example.com", "*.example.com", None),
            ("*", "*", None),
            ("10.0.0.7:4873", "10.0.0.7:4873", None),
            ("http://127.0.0.1:4873/", "127.0.0.1:4873", Some(4873)),
            ("LocalHost:5432", "localhost:5432", Some(5432)),
        ] {
            let read: NetworkHost = text.parse().unwrap();
            assert_eq!((&*read.to_string(), read.local_port()), (host, local_port));
        }
    }

    #[test]
    fn what_is_no_host_is_refused_without_its_login() {
        for text in ["", "a b", "a,b", "a..b", "a.*", "a:0", "a:x", "localhost", "$(id)", "me:secret@"] {
            assert!(!text.parse::<NetworkHost>().unwrap_err().to_string().contains("secret"), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_host_reads_back_as_itself(text in "[a-bA*.:/@1 é-]{0,10}") {
            if let Ok(host) = text.parse::<NetworkHost>() {
                prop_assert_eq!(host.to_string().parse::<NetworkHost>().ok(), Some(host));
            }
        }
    }
}
