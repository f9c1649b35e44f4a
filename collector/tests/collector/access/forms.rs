use hooktrail_tests::{Collector, Engine};

use super::browser::Browser;

#[tokio::test]
async fn a_refused_form_comes_back_with_what_was_typed() {
    let collector = Collector::start(Engine::Sqlite).await;
    let admin = Browser::sign_in(&collector, &[("token", &collector.admin_token)]).await;
    let forms: [(&str, &[(&str, &str)]); 3] = [
        ("/access/tokens", &[("role", "auditor"), ("name", "typed"), ("expires_in", "soon")]),
        ("/access/accounts", &[("role", "auditor"), ("name", " "), ("person", "typed")]),
        ("/people/merge", &[("from", "typed"), ("into", "nobody")]),
    ];
    for (path, fields) in forms {
        let response = admin.post(path, fields).await;
        assert_eq!(response.status(), 400, "{path}");
        let html = response.text().await.unwrap();
        let form = html.split_once(&format!("action=\"{path}\"")).unwrap().1;
        let form = form.split_once("</form>").unwrap().0;
        assert!(html.contains("role=\"alert\"") && form.contains("value=\"typed\""), "{path}");
        assert_eq!(form.contains("selected>auditor"), path.starts_with("/access"));
    }
}
