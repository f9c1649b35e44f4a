//! Accounts and host names for a shim that has glibc linked in.
//!
//! A directory service, a VPN or mDNS answers through an NSS module, which is built for the
//! machine's own glibc. Loaded into a static program, such a module can crash it. So this glibc is
//! kept to its built-in sources, and the machine's `getent` is asked for the rest.

use std::ffi::{c_char, c_int};
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;
use std::time::Duration;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

use crate::platform::output_within;

/// Never from `PATH`, which a repository can set. The last is NixOS's.
const GETENT: [&str; 3] = ["/usr/bin/getent", "/bin/getent", "/run/current-system/sw/bin/getent"];
const ACCOUNT_TIMEOUT: Duration = Duration::from_secs(5);
const HOST_TIMEOUT: Duration = Duration::from_secs(15);
/// As many as the HTTP client keeps.
const MAX_ADDRESSES: usize = 16;

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, sources: *const c_char) -> c_int;
}

/// Comes before any lookup of glibc's own, and says whether `getent` must make up for it.
pub fn keep_modules_out() -> bool {
    static CONFIGURED: Once = Once::new();

    // SAFETY: it only reads what the kernel passed at the start. This is the loader's address.
    let is_static = unsafe { libc::getauxval(libc::AT_BASE) } == 0;
    if is_static {
        // SAFETY: all arguments are C strings, and every lookup waits for this.
        CONFIGURED.call_once(|| unsafe {
            __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr());
            __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
        });
    }
    is_static
}

fn getent(database: &str, key: &str, patience: Duration) -> Option<String> {
    let program = GETENT.iter().find(|program| Path::new(program).is_file())?;
    output_within(Command::new(program).args([database, key]).env_clear(), patience)
}

pub struct Account {
    pub name: String,
    pub home: PathBuf,
}

pub fn own_account() -> Option<Account> {
    // SAFETY: it takes no arguments, and cannot fail.
    let user_id = unsafe { libc::geteuid() };
    let entry = getent("passwd", &user_id.to_string(), ACCOUNT_TIMEOUT)?;

    let fields: Vec<&str> = entry.lines().next()?.split(':').collect();
    let [name, _password, _user, _group, _full_name, home, ..] = fields[..] else { return None };
    Some(Account { name: name.to_owned(), home: home.into() })
}

/// Asks `getent` first, so that the machine's own order of sources holds.
#[derive(Debug)]
pub struct MachinesResolver;

impl Resolver for MachinesResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let is_name =
            |host: &&str| !host.starts_with(['[', '-']) && host.parse::<IpAddr>().is_err();
        let name = uri.host().filter(is_name);
        let patience = HOST_TIMEOUT.min(*timeout.after);
        let listing = name.and_then(|name| getent("ahosts", name, patience)).unwrap_or_default();

        let usual_port = if uri.scheme_str() == Some("https") { 443 } else { 80 };
        let port = uri.port_u16().unwrap_or(usual_port);
        let mut addresses: Vec<IpAddr> =
            listing.lines().filter_map(|line| line.split(' ').next()?.parse().ok()).collect();
        // Each is listed once for every kind of socket.
        addresses.dedup();
        if addresses.is_empty() {
            return DefaultResolver::default().resolve(uri, config, timeout);
        }

        let mut resolved = self.empty();
        for address in addresses.into_iter().take(MAX_ADDRESSES) {
            resolved.push(SocketAddr::new(address, port));
        }
        Ok(resolved)
    }
}
