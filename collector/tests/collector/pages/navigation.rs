//! Each role is offered the pages that it may open, and no other.

use hooktrail::identity::Role;
use hooktrail_tests::{Collector, Engine, succeed};

use super::{between, get, links};

async fn offered(collector: &Collector, token: &str) -> Vec<String> {
    let (_, page) = get(collector, token, "/account").await;
    let navigation = between(&page, "<nav id=\"navigation\"", "</nav>");
    for group in navigation.split("role=\"group\"").skip(1) {
        assert!(group.contains("<a "), "an empty group: {group}");
    }

    let links = links(navigation);
    let mut keys = Vec::from_iter(links.iter().map(|(_, link)| between(link, "data-key=\"", "\"")));
    keys.sort_unstable();
    assert!(keys.windows(2).all(|pair| pair[0] != pair[1]), "a shortcut is taken twice: {keys:?}");
    links.into_iter().map(|(path, _)| path).collect()
}

#[tokio::test]
async fn the_navigation_has_just_what_each_role_may_open() {
    let collector = Collector::start(Engine::Sqlite).await;
    let all = offered(&collector, &collector.admin_token).await;

    for role in Role::PEOPLE {
        let create = ["token", "create", "--role", role.as_str(), "--person", "ana"];
        let token = succeed(&mut collector.command(&create));
        let theirs = offered(&collector, token.trim()).await;
        assert_eq!(theirs.len() == all.len(), *role == Role::Admin);

        for path in &all {
            let (status, page) = get(&collector, token.trim(), path).await;
            assert_eq!(status, if theirs.contains(path) { 200 } else { 403 }, "{path} as {role}");

            let marked = links(&page).into_iter().find(|(_, link)| link.contains("aria-current"));
            assert!(status == 403 || marked.is_some_and(|(href, _)| href == *path), "{path}");
        }
    }
}
