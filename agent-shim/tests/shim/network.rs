//! TLS and proxies, as they were when `install` ran.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::{Collector, Machine, Outcome, eventually, tool_event};

/// Tunnels every request to `collector`, whichever host it names, and lists those hosts.
fn proxy_to(collector: &Collector) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (target, asked) = (collector.url.replace("http://", ""), Arc::new(Mutex::new(Vec::new())));
    let log = Arc::clone(&asked);
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head = BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty());
            log.lock().unwrap().extend(head.filter(|line| line.starts_with("CONNECT")));
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(&target).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (url, asked)
}

#[test]
fn the_installers_proxy_serves_the_shipper_too() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let (proxy, asked) = proxy_to(&collector);
    let mut installer = machine.installer(&collector);
    installer.args(["--url", "http://collector.invalid", "--allow-http"]).env("http_proxy", proxy);
    Outcome::of(&mut installer, b"").expect_success();
    machine.hook(&tool_event("PreToolUse", "call-1"));
    eventually("the event arrives", || collector.records("event").len() == 1);
    assert_eq!(asked.lock().unwrap().last().unwrap(), "CONNECT collector.invalid:80 HTTP/1.1");
}

#[test]
fn loopback_needs_no_proxy() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let (proxy, asked) = proxy_to(&collector);
    Outcome::of(machine.installer(&collector).env("ALL_PROXY", proxy), b"").expect_success();
    assert!(asked.lock().unwrap().is_empty());
}

#[test]
#[ignore = "needs openssl; run tests/run"]
fn a_private_authority_is_trusted_only_when_named() {
    let machine = Machine::new();
    let script =
        "set -e; new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        $new -keyout ca.key -out ca.pem -subj /CN=authority
        $new -keyout tls.key -out tls.pem -subj /CN=collector -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    Outcome::of(machine.program("sh").args(["-c", script]), b"").expect_success();
    let chain = vec![CertificateDer::from_pem_file(machine.path("tls.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(machine.path("tls.key")).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = Arc::new(
        ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .unwrap(),
    );
    let collector = Collector::serve("https", move |socket| {
        Box::new(StreamOwned::new(ServerConnection::new(Arc::clone(&config)).unwrap(), socket))
    });

    machine.install(&collector, &[]).expect_failure("certificate");
    machine.install(&collector, &["--ca-file", "ca.key"]).expect_failure("no PEM certificate");
    machine.write("saved.pem", format!("\u{feff}{}", machine.read("ca.pem").replace('\n', "\r\n")));
    machine.install(&collector, &["--ca-file", "saved.pem"]).expect_success();
    machine.hook(&tool_event("PreToolUse", "call-1"));
    eventually("the event arrives", || collector.records("event").len() == 1);

    let other = Machine::new();
    Outcome::of(other.installer(&collector).env("SSL_CERT_FILE", machine.path("ca.pem")), b"")
        .expect_success();
    other.flush();
}
