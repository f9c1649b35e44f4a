//! Repositories, commits, packages and places, by their names.

use hooktrail_actions::git::{commits_in, repository};
use hooktrail_actions::hosts::Endpoint;
use hooktrail_actions::packages::{Ecosystem, search_keys};
use hooktrail_actions::{Place, System};

#[test]
fn every_form_of_a_remote_gives_one_repository() {
    for remote in [
        "https://ana:word@GitHub.com/Acme/Shop.git/",
        "git@github.com:acme/shop.git",
        "ssh://git@ssh.github.com:443/acme/shop",
        "github.com/acme/shop",
    ] {
        assert_eq!(repository(remote).as_deref(), Some("github.com/acme/shop"), "{remote}");
    }
    for local in ["origin", "../shop.git", "/srv/a.b/shop", "file:///srv/shop", r"C:\shop"] {
        assert_eq!(repository(local), None, "{local}");
    }
}

#[test]
fn only_the_commits_that_git_announces_are_taken() {
    let output = "[main (root-commit) 1a2b3c4] Start\r\n[detached HEAD abcdef012] Revert 9999999\n\
                  7654321 An older one\nUpdating 1111111..2222222\n[INFO] at 3333333\n";
    assert_eq!(commits_in(output), ["1a2b3c4", "abcdef012"]);
}

#[test]
fn a_typed_package_follows_each_ecosystems_rules() {
    for (typed, ecosystem, name, version) in [
        ("Requests_OAuthlib", Ecosystem::Pypi, "requests-oauthlib", None),
        ("Requests_OAuthlib", Ecosystem::Npm, "requests_oauthlib", None),
        ("@scope/x@1.2.3", Ecosystem::Npm, "@scope/x", Some("1.2.3")),
        ("left-pad==1.3", Ecosystem::Npm, "left-pad", Some("1.3")),
        ("serde_json", Ecosystem::Cargo, "serde-json", None),
        ("example.com/A/b@v1.0.0", Ecosystem::Go, "example.com/a/b", Some("1.0.0")),
    ] {
        let keys = search_keys(typed);
        let key = keys.iter().find(|key| key.ecosystem == ecosystem).unwrap();
        assert_eq!((key.name.as_str(), key.version.as_deref()), (name, version));
    }
    assert_eq!(search_keys("@scope/x").len(), 1);
    assert_eq!(search_keys("example.com/a/b").len(), 1);
}

#[test]
fn an_endpoint_has_its_port_and_knows_the_machine_itself() {
    for (text, port, is_local) in [
        ("https://example.com", Some(443), false),
        ("[::1]:81", Some(81), true),
        ("LOCALHOST", None, true),
    ] {
        let endpoint = Endpoint::parse(text).unwrap();
        assert_eq!((endpoint.port, endpoint.is_local()), (port, is_local), "{text}");
    }
}

#[test]
fn the_working_folder_tells_the_home_and_the_system() {
    for (folder, system, in_home, relative) in [
        ("/Users/ana/a", Some(System::MacOs), "/Users/ana/x", "/Users/ana/a/x"),
        ("/root", Some(System::Linux), "/root/x", "/root/x"),
        ("/c/Users/ana/a", Some(System::Windows), "C:/Users/ana/x", "C:/Users/ana/a/x"),
        (r"d:\a", Some(System::Windows), "~/x", "D:/a/x"),
        ("", None, "~/x", "x"),
    ] {
        let place = Place::of(folder);
        assert_eq!(
            (place.system, &*place.path("~/x"), &*place.path("x")),
            (system, in_home, relative)
        );
    }
}
