//! Where a request comes from, as far as the proxies that we trust can tell.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use ipnet::IpNet;
use serde::Deserialize;

use super::Site;
use super::WebError;

#[derive(Clone, Copy)]
pub struct Address(pub IpAddr);

impl Address {
    pub(super) fn of(site: &Site, request: &Parts) -> Result<Self, WebError> {
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
        let peer = peer.ok_or_else(|| WebError::internal("a connection has no peer"))?;
        Ok(Self(client(peer.ip(), &request.headers, |proxy| site.trusts(proxy))))
    }

    /// What rate limits count by. One IPv6 subscriber has a whole /64.
    pub fn subscriber(self) -> String {
        match self.0 {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).to_string(),
        }
    }
}

/// The guard of every route has worked it out.
impl<S: Sync> FromRequestParts<S> for Address {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, WebError> {
        parts.extensions.get().copied().ok_or_else(|| WebError::internal("a route has no guard"))
    }
}

/// Read from the right, since the client writes whatever it likes on the left.
fn client(peer: IpAddr, headers: &HeaderMap, trusts: impl Fn(IpAddr) -> bool) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    let mut hops = hops.map(|hop| {
        let hop = str::from_utf8(hop).ok()?.trim();
        hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
    });
    let mut client = peer;
    while trusts(client)
        && let Some(Some(hop)) = hops.next()
    {
        client = hop;
    }
    client.to_canonical()
}

/// `10.0.0.0/8`, or a single address.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(IpNet);

impl Network {
    /// An IPv4 address is the same in its IPv6 form.
    pub fn holds(self, address: IpAddr) -> bool {
        let as_ipv6 = match address {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        self.0.contains(&address.to_canonical()) || self.0.contains(&IpAddr::V6(as_ipv6))
    }
}

impl TryFrom<String> for Network {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| "expected an address or a network such as 10.0.0.0/8")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_trusted_proxies_added_is_believed() {
        let trusted = ["10.0.0.0/8", "::1"].map(|it| Network::try_from(it.to_owned()).unwrap());
        let trusts = |proxy| trusted.iter().any(|network| network.holds(proxy));
        for (peer, forwarded, expected) in [
            ("192.0.2.1", "198.51.100.7", "192.0.2.1"),
            ("10.1.1.1", "198.51.100.7, 192.0.2.1, 10.2.2.2", "192.0.2.1"),
            ("::ffff:10.1.1.1", "192.0.2.1:4711", "192.0.2.1"),
            ("::1", "[2001:db8::1]:4711", "2001:db8::1"),
            ("10.1.1.1", "192.0.2.1, unknown", "10.1.1.1"),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert("x-forwarded-for", forwarded.parse().unwrap());
            assert_eq!(client(peer.parse().unwrap(), &headers, trusts).to_string(), expected);
        }
        assert!(Network::try_from("10.0.0.0/33".to_owned()).is_err());
    }
}
