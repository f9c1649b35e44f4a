use hooktrail_tests::{Collector, Engine, on_both_engines};
use reqwest::Method;

use super::browser::{Browser, header, sign_in_form};

on_both_engines!(a_token_signs_a_browser_in_until_it_signs_out);

async fn a_token_signs_a_browser_in_until_it_signs_out(engine: Engine) {
    let collector = Collector::start(engine).await;
    for wrong in ["", "guess", &collector.enroll_token] {
        let response = sign_in_form(&collector, &[("token", wrong)]).send().await.unwrap();
        assert_eq!((response.status().as_u16(), header(&response, "set-cookie")), (401, ""));
    }
    let browser = Browser::sign_in(&collector, &[("token", &collector.admin_token)]).await;
    assert!(!browser.cookie.contains(&collector.admin_token));
    assert_eq!(browser.status("/metrics").await, 200);

    let forged = browser.request(Method::POST, "/sign-out").header("origin", "http://a.example");
    assert_eq!(forged.send().await.unwrap().status(), 403);
    assert_eq!(browser.status("/metrics").await, 200);

    assert_eq!(browser.post("/sign-out", &[]).await.status(), 303);
    assert_eq!(browser.status("/metrics").await, 401);
}
