//! Where a request comes from, as far as the proxies that we trust can tell.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use serde::Deserialize;

use super::Settings;
use crate::app::App;
use crate::server::WebError;

#[derive(Clone, Copy)]
pub struct Address(pub IpAddr);

impl Address {
    pub fn of(app: &App, request: &Parts) -> Result<Self, WebError> {
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
        let peer = peer.ok_or_else(|| WebError::internal("a connection has no peer"))?;
        Ok(Self(client(peer.ip(), &request.headers, &app.config.auth)))
    }

    /// What rate limits count by. One IPv6 subscriber has a whole /64.
    pub(super) fn subscriber(self) -> String {
        match self.0 {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).to_string(),
        }
    }
}

impl FromRequestParts<App> for Address {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, WebError> {
        Self::of(app, parts)
    }
}

/// Read from the right, since the client writes whatever it likes on the left.
fn client(peer: IpAddr, headers: &HeaderMap, settings: &Settings) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    let mut hops = hops.map(|hop| {
        let hop = str::from_utf8(hop).ok()?.trim();
        hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
    });
    let mut client = peer;
    while settings.trusts(client)
        && let Some(Some(hop)) = hops.next()
    {
        client = hop;
    }
    client.to_canonical()
}

/// `10.0.0.0/8`, or a single address. IPv4 is kept in its IPv6 form.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Network {
    bits: u128,
    free_bits: u32,
}

impl Network {
    pub fn holds(self, address: IpAddr) -> bool {
        (bits(address) ^ self.bits).unbounded_shr(self.free_bits) == 0
    }
}

impl TryFrom<String> for Network {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const EXPECTED: &str = "expected an address or a network such as 10.0.0.0/8";
        let (address, prefix) = text.split_once('/').unzip();
        let address: IpAddr = address.unwrap_or(&text).parse().map_err(|_| EXPECTED)?;
        let width: u32 = if address.is_ipv4() { 32 } else { 128 };
        let prefix = prefix.map_or(Ok(width), str::parse).map_err(|_| EXPECTED)?;
        Ok(Self { bits: bits(address), free_bits: width.checked_sub(prefix).ok_or(EXPECTED)? })
    }
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_trusted_proxies_added_is_believed() {
        let trusted = ["10.0.0.0/8", "::1"].map(|it| Network::try_from(it.to_owned()).unwrap());
        let trusted = Settings { trusted_proxies: trusted.into(), ..Settings::default() };
        for (peer, forwarded, expected) in [
            ("192.0.2.1", "198.51.100.7", "192.0.2.1"),
            ("10.1.1.1", "198.51.100.7, 192.0.2.1, 10.2.2.2", "192.0.2.1"),
            ("::ffff:10.1.1.1", "192.0.2.1:4711", "192.0.2.1"),
            ("::1", "[2001:db8::1]:4711", "2001:db8::1"),
            ("10.1.1.1", "192.0.2.1, unknown", "10.1.1.1"),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert("x-forwarded-for", forwarded.parse().unwrap());
            assert_eq!(client(peer.parse().unwrap(), &headers, &trusted).to_string(), expected);
        }
        assert!(Network::try_from("10.0.0.0/33".to_owned()).is_err());
    }
}
