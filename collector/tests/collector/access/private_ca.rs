//! `ca_file` and `headers`, for each part of the collector that calls a server.

use std::process::Command;
use std::sync::Arc;

use hooktrail_tests::{Collector, Engine, Receiver, eventually};
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::{TlsAcceptor, rustls};

use super::mock_provider::MockProvider;

const UNTRUSTED: &str = "its certificate is not trusted; for a private CA, set ca_file";

/// A CA, and a certificate of its for 127.0.0.1.
pub struct PrivateCa(pub TempDir);

impl PrivateCa {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        for own in [
            "-subj /CN=ca -keyout ca.key -out ca.pem",
            "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE",
        ] {
            let shared = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
            let mut openssl = Command::new("openssl");
            openssl.args(shared.split(' ')).args(own.split(' ')).current_dir(&folder);
            assert!(openssl.output().unwrap().status.success());
        }
        Self(folder)
    }

    pub fn setting(&self) -> String {
        format!("ca_file = '{}'", self.0.path().join("ca.pem").display())
    }

    /// Ends TLS in front of a plain server, and returns its own address.
    async fn in_front_of(&self, url: &str) -> String {
        let certificate = CertificateDer::from_pem_file(self.0.path().join("server.pem")).unwrap();
        let key = PrivateKeyDer::from_pem_file(self.0.path().join("server.key")).unwrap();
        let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = rustls::ServerConfig::builder_with_provider(crypto);
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let acceptor =
            TlsAcceptor::from(Arc::new(config.with_single_cert(vec![certificate], key).unwrap()));

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let behind = url.trim_start_matches("http://").to_owned();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (handshake, behind) = (acceptor.accept(client), behind.clone());
                tokio::spawn(async move {
                    let mut client = handshake.await?;
                    let mut server = TcpStream::connect(behind).await?;
                    tokio::io::copy_bidirectional(&mut client, &mut server).await
                });
            }
        });
        address
    }
}

/// A mail server that takes one message and forgets it.
async fn mail_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        let (reader, mut writer) = listener.accept().await?.0.into_split();
        let mut lines = BufReader::new(reader).lines();
        writer.write_all(b"220 ready\r\n").await?;
        while let Some(command) = lines.next_line().await? {
            if command == "DATA" {
                writer.write_all(b"354 go on\r\n").await?;
                while lines.next_line().await?.is_some_and(|line| line != ".") {}
            }
            writer.write_all(b"250 ok\r\n").await?;
        }
        std::io::Result::Ok(())
    });
    address
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs openssl; run tests/run"]
async fn alerts_exports_and_sign_in_trust_a_private_ca_only_when_told_and_send_headers() {
    let ca = PrivateCa::new();
    let provider = MockProvider::start();
    let [hook, siem] = [(); 2].map(|()| Receiver::start(|_| (200, Vec::new())));
    let issuer = format!("https://{}", ca.in_front_of(&provider.receiver.url).await);
    provider.change(|answers| answers.issuer = issuer);
    let hook_address = ca.in_front_of(&hook.url).await;
    let siem_address = ca.in_front_of(&siem.url).await;
    let mail_address = ca.in_front_of(&mail_server().await).await;
    let config = |trust: &str| {
        let options = format!("{trust}\nheaders = {{ x-gate = 'open-otter' }}");
        provider.config(&format!(
            "{options}\nroles = {{ member = ['*'] }}
             [[channel]]\nname = 'hook'\nkind = 'webhook'\ntoken = 'otter'
             url = 'https://{hook_address}/otter'\n{options}
             [[channel]]\nname = 'mail'\nkind = 'email'\nurl = 'smtps://{mail_address}'
             from = 'a@example.com'\nto = 'b@example.com'\n{trust}
             [[export]]\nname = 'siem'\nkind = 'otlp'\ndelay = '0s'
             url = 'https://{siem_address}/otter'\n{options}"
        ))
    };
    let claims = json!({"sub": "1", "email": "ana@example.com"});

    let mut collector = Collector::with_config(Engine::Sqlite, &config("")).await;
    for channel in ["hook", "mail"] {
        let error = String::from_utf8(collector.run(&["alert", "test", channel]).stderr).unwrap();
        assert!(error.contains(UNTRUSTED) && !error.contains("otter"), "{error}");
    }
    assert!(provider.sign_in(&collector, claims.clone()).await.is_err());
    eventually("the export to say why it fails", async || {
        collector.text("/api/v1/exports").await.contains(UNTRUSTED).then_some(())
    })
    .await;
    let output = collector.output();
    assert!(output.lines().any(|line| line.contains("discovery") && line.contains(UNTRUSTED)));
    assert!(!output.contains("otter"), "{output}");

    collector.kill();
    collector.set_config(&config(&ca.setting()));
    collector.restart().await;
    for channel in ["hook", "mail"] {
        let sent = collector.run(&["alert", "test", channel]);
        assert!(sent.status.success(), "{}", String::from_utf8_lossy(&sent.stderr));
    }
    provider.sign_in(&collector, claims).await.unwrap();
    for receiver in [&hook, &siem, &provider.receiver] {
        for request in receiver.requests(1).await {
            assert_eq!(request.headers["x-gate"], "open-otter");
        }
    }
    assert_eq!(hook.requests(1).await[0].headers["authorization"], "Bearer otter");
}
