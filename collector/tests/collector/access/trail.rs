use hooktrail_tests::{Collector, Engine, on_both_engines};

use super::browser::Browser;
use super::{logged, printed};

on_both_engines!(views_and_downloads_are_logged_and_polling_is_not);

async fn views_and_downloads_are_logged_and_polling_is_not(engine: Engine) {
    let collector = Collector::start(engine).await;
    let token = printed(&collector, "token create --role auditor --name <b>outsider");
    let auditor = Browser::sign_in(&collector, &[("token", &token)]).await;
    let leaked = format!("ghp_{}", &hex::encode(hooktrail::base::random::bytes::<18>()));
    for limit in 1..=20 {
        auditor.text(&format!("/api/v1/tool-calls?q=tool:Bash+{leaked}&limit={limit}")).await;
        collector.text("/metrics").await;
    }
    for _ in 0..2 {
        auditor.text("/api/v1/sessions?format=csv").await;
    }

    let views = logged(&collector, "content.viewed").await;
    // The polls may fall into two windows.
    assert!(matches!(views.len(), 1 | 2), "{views:?}");
    assert_eq!(views[0]["actor"], "<b>outsider");
    assert_eq!(views[0]["details"]["path"], "/api/v1/tool-calls");
    let query = views[0]["details"]["query"].as_str().unwrap();
    assert!(query.starts_with("q=tool:Bash ") && !query.contains(&leaked), "{query}");
    assert_eq!(logged(&collector, "content.downloaded").await.len(), 2);

    let shown = async |query: &str| {
        let page = auditor.text(&format!("/audit?{query}")).await;
        assert!(!page.contains("<b>"));
        ["token.created", "sign_in.succeeded", "content.viewed", "content.downloaded"]
            .map(|action| page.contains(&format!(">{action}<")))
    };
    assert_eq!(shown("").await, [true; 4]);
    assert_eq!(shown("topic=changes").await, [true, false, false, false]);
    assert_eq!(shown("topic=sign-ins").await, [false, true, false, false]);
    assert_eq!(shown("q=OUTSIDER+csv").await, [false, false, false, true]);

    printed(&collector, "token create --role member --name reader --person Zoë");
    let page = auditor.text("/audit?q=zoë").await;
    assert!(page.contains("person</span>&nbsp;<bdi>Zoë") && !page.contains("person_id"));
}
