use std::process::Command;

use hooktrail_tests::{Collector, Engine, PATIENCE};
use tokio::io::AsyncReadExt;

use super::browser::header;

#[tokio::test]
#[ignore = "needs openssl; run tests/run"]
async fn tls_is_served_and_a_silent_client_is_let_go() {
    let folder = tempfile::tempdir().unwrap();
    let make = |name: &str| {
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE \
             -keyout {name}.key -out {name}.pem"
        );
        let mut openssl = Command::new("openssl");
        assert!(
            openssl
                .args(arguments.split(' '))
                .current_dir(&folder)
                .output()
                .unwrap()
                .status
                .success()
        );
    };
    make("ours");
    make("other");
    let config = |key: &str| {
        let path = folder.path().display();
        format!("[tls]\ncertificate = '{path}/ours.pem'\nkey = '{path}/{key}'")
    };
    let collector = Collector::with_config(Engine::Sqlite, &config("ours.key")).await;
    let url = collector.url.replace("http:", "https:");
    assert!(collector.output().contains(&format!("Dashboard: {url}")));
    let mut silent = tokio::net::TcpStream::connect(&url["https://".len()..]).await.unwrap();

    let ours = std::fs::read(folder.path().join("ours.pem")).unwrap();
    let client = reqwest::Client::builder().no_proxy();
    let client = client.tls_certs_only([reqwest::Certificate::from_pem(&ours).unwrap()]);
    let response = client.build().unwrap().get(format!("{url}/readyz")).send().await.unwrap();
    assert_eq!(response.status(), 200);
    assert!(header(&response, "strict-transport-security").starts_with("max-age="));

    collector.set_config(&config("other.key"));
    let refusal = String::from_utf8(collector.run(&["config", "check"]).stderr).unwrap();
    assert!(refusal.contains("tls: the key does not fit the certificate"), "{refusal}");
    let closed = tokio::time::timeout(PATIENCE, silent.read(&mut [0])).await;
    assert_eq!(closed.unwrap().unwrap(), 0);
}
