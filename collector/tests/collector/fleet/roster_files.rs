//! Rosters as they are really saved. The exports are written from their makers' column names.

use hooktrail::fleet::roster::{Options, RosterFile};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn read(bytes: &[u8]) -> Result<RosterFile, String> {
    RosterFile::read(bytes, Options::default()).map_err(|error| error.to_string())
}

fn labels(bytes: &[u8]) -> Vec<String> {
    let file = read(bytes).unwrap_or_else(|why| panic!("{}: {why}", bytes.escape_ascii()));
    file.entries.iter().map(|entry| entry.label()).collect()
}

#[test]
fn every_way_of_saving_it_gives_the_same_people() {
    let plain = "Name,Email\nJosé Müller,jose@example.com\nBo Berg,bo@example.com\n";
    let utf16 = format!("\u{feff}{}", plain.replace(',', "\t").replace('\n', "\r\n"));
    let mut files: Vec<Vec<u8>> = vec![
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        utf16.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        plain.chars().map(|letter| u8::try_from(letter).unwrap()).collect(),
    ];
    files.extend(
        [
            &format!("\u{feff}{plain}"),
            &plain.replace('\n', "\r"),
            &plain.replace('\n', ",,\n,,,\n\n"),
            &plain.replace(',', " ,\u{a0}"),
            &format!("sep=;\n{}", plain.replace(',', ";")),
            &format!("Users,\nExported by it@example.com, today\n\n{plain}# end\n"),
            &format!("{plain}{}", plain.replace("bo@", "BO@")),
            "\"E-MAIL\"|\"Full_Name\"\nmailto:jose@example.com|José Müller\nBo <bo@example.com>|Bo Berg",
            // Google Workspace, Okta, Entra and Intune.
            "First Name [Required],Last Name [Required],Email Address [Required],Recovery Email,Status [READ ONLY]\n\
             José,Müller,jose@example.com,j@home.example,Active\nBo,Berg,bo@example.com,,Active\n\
             Cy,Gone,cy@example.com,,Suspended",
            "user.id,user.status,user.login,user.firstName,user.lastName,user.email\n\
             1,ACTIVE,jm@example.com,José,Müller,jose@example.com\n2,STAGED,bo,Bo,Berg,bo@example.com\n\
             3,DEPROVISIONED,cy,Cy,Gone,cy@example.com",
            "userPrincipalName,displayName,mail,accountEnabled,streetAddress\n\
             jm@example.com,José Müller,jose@example.com,True,\"1 High St,\nLeeds\"\n\
             bo@example.com,Bo Berg,,True,\ncy@example.com,Cy Gone,,False,",
            "Device name,Primary user email address,Primary user display name,Status\n\
             PC-1,jose@example.com,José Müller,Inactive\nPC-2,,,\nPC-3,bo@example.com,Bo Berg,\n\
             PC-4,jose@example.com,José Müller,",
        ]
        .map(|text: &str| text.as_bytes().to_vec()),
    );

    for file in files {
        let expected = ["José Müller <jose@example.com>", "Bo Berg <bo@example.com>"];
        assert_eq!(labels(&file), expected, "{}", file.escape_ascii());
    }
    assert_eq!(labels(b"Ana;ana@example.com\r\nBo;bo@example.com").len(), 2);
    assert_eq!(labels(b"SamAccountName\nCORP\\Ana\nroot"), ["ana", "root"]);
    assert_eq!(labels(b"Staff\nAccount:,acme\n\nlogin\nana\nuser"), ["ana", "user"]);
    assert_eq!(labels(b"email,login\na@x.example,-\nb@x.example,-").len(), 2);
    assert_eq!(labels(b"Number,Account\n#1001,ana\n# Left\n1002,bo"), ["ana", "bo"]);
}

#[test]
fn what_cannot_be_read_is_refused_by_its_line_and_cause() {
    for (file, complaint) in [
        ("email\r\n\r\n\r\na@x.example\r\nb@\r\n", "line 5: \"b@\" is no email address"),
        ("name,email\nAna,\nBo,bo@x.example", "line 2: it has neither"),
        ("name,email\nLima, Ana,ana@x.example", "line 2: it has 3 cells"),
        ("email,note\na@x.example,\"6 foot\nb@x.example,tall", "line 2: a quote is not closed"),
        ("email\n\"a@x.example\nb@x.example", "line 2: \"a@x.example\\nb@x.example\" is no"),
        (
            "email,login\na@x.example,al\nb@x.example,AL",
            "line 3: \"al\" is somebody else's, on line 2",
        ),
        ("login\nan\u{1b}a", "line 2: \"an\\u{1b}a\" has a line break or control"),
        (&format!("email\n{}", "no\n".repeat(25)), "and 5 more"),
        ("email\na@x.example\n\nemail,team\nb@x.example,Dev", "line 2: it lists somebody above"),
        ("a@x.example,Dev\nb@x.example,User\nc@x.example,Dev", "line 1: it lists somebody above"),
        ("account\nJSmith\n\naccount,team\nbo,Dev", "line 2: it lists somebody above"),
        ("login;team\nAna;Dev\nlogin,team,host\nbo,Dev,pc", "line 2: it lists somebody above"),
        ("ana\nuser\nbo", "line 1: it lists somebody above"),
        ("account,team\nana,Dev\nteam,account\nDev,bo", "line 3: it is another header"),
        ("```\naccount\nana\n```", "line 4: it has neither"),
        ("name,login\nAna,ana\nBo,N/A\nCy,N/A", "line 3: it has neither"),
        ("Who,Where\nAna,Leeds", "no column says who"),
        ("email\n", "lists nobody"),
        ("PK\u{3}\u{4}\0\0", "as CSV"),
    ] {
        let said = read(file.as_bytes()).err().unwrap_or_default();
        assert!(said.contains(complaint), "{file:?}: {said}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), ..ProptestConfig::default() })]

    /// The preview relies on that.
    #[test]
    fn whatever_is_accepted_reads_back_the_same(
        rows in r#"(([a-cÉ]@[xy])?,[a-d#\\ ]{0,2},[a-c;. ]{0,3},("[a-c,é ]{0,4}")?\r?\n){1,3}"#,
        noise in proptest::collection::vec(any::<u8>(), 0..40),
    ) {
        let _ = read(&[b"email,name\n", noise.as_slice()].concat());

        if let Ok(file) = read(format!("email,login,host,name\n{rows}").as_bytes()) {
            prop_assert_eq!(read(&file.to_csv().unwrap()).unwrap().entries, file.entries);
        }
    }
}
