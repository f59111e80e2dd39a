//! The HTTP client of API lanes and of `notify`.

use std::{error::Error, time::Duration};

use laneway_core::model::Vars;
use reqwest::{Client, NoProxy, Proxy, Url, redirect};

use crate::os;

const CONNECT_TIME: Duration = Duration::from_secs(30);

/// A part of a client's settings that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {what}: {causes}")]
pub(crate) struct UnusableSetting {
    what: &'static str,
    causes: String,
}

impl UnusableSetting {
    pub fn new(what: &'static str, error: &dyn Error) -> Self {
        Self { what, causes: causes(error) }
    }
}

/// A client for `url` that goes through the proxy that `env` names, which need not be this process's.
pub(crate) fn client(url: &Url, env: &Vars) -> Result<Client, UnusableSetting> {
    let builder = os::with_tls(Client::builder(), env.get("SSL_CERT_FILE"))
        .map_err(|error| UnusableSetting::new("TLS", &error))?;
    // A redirect would take the request to a server that the user never named.
    let mut builder = builder.no_proxy().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIME);
    if let Some(proxy) = env.get(&format!("{}_proxy", url.scheme())).or(env.get("all_proxy")) {
        let direct = format!("localhost,127.0.0.0/8,::1,{}", env.get("no_proxy").unwrap_or_default());
        let proxy =
            Proxy::all(proxy).map_err(|error| UnusableSetting::new("the proxy", &error.without_url()))?;
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&direct)));
    }
    let builder = builder.user_agent(concat!("laneway/", env!("CARGO_PKG_VERSION")));
    builder.build().map_err(|error| UnusableSetting::new("HTTP", &error))
}

/// The message of `error`, and those of its sources.
pub(crate) fn causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
