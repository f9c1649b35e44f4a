use std::io::Write;
use std::process::Stdio;

use hooktrail_tests::{Collector, Engine, on_both_engines};

use super::browser::{Browser, shown_secret, sign_in_form};
use super::{logged, printed};

on_both_engines!(an_account_follows_its_password_and_role, erasure_leaves_no_name_and_no_way_in);

async fn an_account_follows_its_password_and_role(engine: Engine) {
    let collector = Collector::start(engine).await;
    let admin = Browser::sign_in(&collector, &[("token", &collector.admin_token)]).await;
    let form = [("name", "Ána"), ("role", "member"), ("person", "ana")];
    let first = shown_secret(admin.post("/access/accounts", &form).await).await;
    assert_eq!(admin.post("/access/accounts", &form).await.status(), 400);
    let ana = Browser::sign_in(&collector, &[("name", " ÁNA"), ("password", &first)]).await;
    assert!(ana.text("/account").await.contains("/alerts/mine"));
    assert_eq!(ana.status("/audit").await, 403);
    printed(&collector, "user set-role ána auditor");
    assert_eq!(ana.status("/audit").await, 200);

    let second = "twelve or more letters";
    for (current, new, status) in
        [("x", second, 403), (&first, "short", 400), (&first, second, 303)]
    {
        let response = ana.post("/account/password", &[("current", current), ("new", new)]).await;
        assert_eq!(response.status(), status);
    }
    assert_eq!(ana.status("/account").await, 303);
    let old = sign_in_form(&collector, &[("name", "ána"), ("password", &first)]);
    assert_eq!(old.send().await.unwrap().status(), 401);
    Browser::sign_in(&collector, &[("name", "ána"), ("password", second)]).await;

    let mut reset =
        collector.database.command(&["user", "reset-password", "ána", "--password-stdin"]);
    let mut reset = reset.stdin(Stdio::piped()).spawn().unwrap();
    reset.stdin.take().unwrap().write_all("\u{feff}saved on Windows\r\n".as_bytes()).unwrap();
    assert!(reset.wait().unwrap().success());
    let third = [("name", "ána"), ("password", "saved on Windows")];
    let (here, there) =
        (Browser::sign_in(&collector, &third).await, Browser::sign_in(&collector, &third).await);
    here.post("/account/sign-out-everywhere", &[]).await;
    assert_eq!(there.status("/account").await, 303);

    let ana = Browser::sign_in(&collector, &third).await;
    assert!(admin.text("/access").await.contains("Ána"));
    printed(&collector, "user remove ána");
    assert_eq!(ana.status("/account").await, 303);
    assert_eq!(printed(&collector, "user list").lines().count(), 1);
    assert_eq!(logged(&collector, "account.password_set").await.len(), 2);
}

async fn erasure_leaves_no_name_and_no_way_in(engine: Engine) {
    let collector = Collector::start(engine).await;
    let password = printed(&collector, "user add zelda --role member");
    let token = printed(&collector, "token create --role member --person Zelda");
    let by_password =
        Browser::sign_in(&collector, &[("name", "zelda"), ("password", &password)]).await;
    let by_token = Browser::sign_in(&collector, &[("token", &token)]).await;

    printed(&collector, "erase zelda --yes");
    assert_eq!([by_password.status("/account").await, by_token.status("/account").await], [303; 2]);
    let lists = printed(&collector, "token list --all") + &printed(&collector, "user list");
    assert!(!lists.to_lowercase().contains("zelda"), "{lists}");
}
