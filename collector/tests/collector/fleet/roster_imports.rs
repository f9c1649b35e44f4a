use std::fs;

use hooktrail_tests::{Collector, Engine, on_both_engines, succeed};
use reqwest::{Method, Response};
use serde_json::{Value, json};

use super::{expect, import, send_roster};

on_both_engines!(an_import_says_what_changes_and_a_bad_row_changes_nothing);

async fn an_import_says_what_changes_and_a_bad_row_changes_nothing(engine: Engine) {
    let collector = Collector::start(engine).await;
    import(&collector, "Name,Email\nÁna,ana@example.com\nBo,bo@example.com").await;
    let before = ["Bo never-enrolled", "Ána never-enrolled"];

    let refused = send_roster(&collector, "", "Email\nchen@example.com\n\ndara at home").await;
    assert_eq!(refused.status(), 400);
    assert!(refused.text().await.unwrap().contains(r#"line 4: \"dara at home\" is no email"#));
    let next = "Name,Email,Team\nÁna,ANA@example.com,Shop\nChen,chen@example.com,";
    let preview: Value = send_roster(&collector, "?dry_run=true", next).await.json().await.unwrap();
    assert_eq!(
        ["added", "changed", "removed"].map(|kind| preview[kind]["names"].clone()),
        ["Chen <chen", "Ána <ana", "Bo <bo"].map(|name| json!([format!("{name}@example.com>")])),
    );
    expect(&collector, "", &before).await;

    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, next).unwrap();
    for added in ["Added: 1", "Added: 0"] {
        let said = succeed(collector.command(&["roster", "import"]).arg(file.path()));
        assert!(said.contains(added), "{said}");
    }
    expect(&collector, "team:shop user:ána", &["Ána never-enrolled"]).await;

    succeed(&mut collector.command(&["roster", "clear"]));
    expect(&collector, "", &[]).await;
    assert_eq!(collector.items("audit", "action:roster.imported").await.len(), 3);
}

async fn upload(collector: &Collector, path: &str, file: &str) -> Response {
    let body = format!(
        "--cut\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\n{file}\r\n--cut--\r\n"
    );
    let request = collector.request(Method::POST, path).bearer_auth(&collector.admin_token);
    let request = request.header("content-type", "multipart/form-data; boundary=cut");
    request.body(body).send().await.unwrap()
}

#[tokio::test]
async fn the_page_stores_nothing_until_its_preview_is_accepted() {
    let collector = Collector::start(Engine::Sqlite).await;
    let file = "Login;Status\nana;ACTIVE\nbo;SUSPENDED";
    let page = upload(&collector, "/coverage/roster/preview", file).await.text().await.unwrap();
    assert!(page.contains("Added: 1") && page.contains("Line 3: the account is suspended"));
    expect(&collector, "", &[]).await;

    let carried = page.split_once(r#"name="file" value=""#).unwrap().1.split('"').next().unwrap();
    assert_eq!(upload(&collector, "/coverage/roster", carried).await.status(), 303);
    expect(&collector, "", &["ana never-enrolled"]).await;
}
