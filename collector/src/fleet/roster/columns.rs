//! Which column of a roster holds what, by the headings that directories and MDMs write.

use csv::StringRecord;
use hooktrail_core::words;

words! {
    pub enum Meaning {
        Email = "email",
        Account = "account",
        Name = "name",
        FirstName = "first name",
        LastName = "last name",
        Team = "team",
        Host = "host",
        Status = "status",
        Enabled = "enabled",
    }
}

impl Meaning {
    /// As [`simplified`] leaves them, the surest first.
    #[rustfmt::skip]
    fn headings(self) -> &'static [&'static str] {
        match self {
            Self::Email => &[
                "email", "emailaddress", "primaryemail", "primaryemailaddress", "workemail",
                "businessemail", "companyemail", "employeeemail", "owneremail", "emails", "mail",
                "primarysmtpaddress", "emailadresse", "adresseemail", "courriel", "correo",
                "correoelectrónico",
            ],
            Self::Account => &[
                "account", "accountname", "username", "login", "loginname", "upn", "principalname",
                "samaccountname", "onpremisessamaccountname", "shortname", "uid", "user", "person",
                "assigneduser", "primaryuser", "benutzername",
            ],
            Self::Name => &["displayname", "fullname", "realname", "employeename", "name"],
            Self::FirstName => &["firstname", "givenname", "vorname", "prénom"],
            Self::LastName => &["lastname", "familyname", "surname", "nachname"],
            Self::Team => &["team", "department", "dept", "abteilung", "orgunitpath", "group"],
            Self::Host => &["host", "hostname", "hosts", "computername", "devicename", "machine"],
            Self::Status => &["status", "accountstatus", "employmentstatus"],
            Self::Enabled => &["accountenabled", "enabled"],
        }
    }

    /// Okta and Intune put a word for the user in front of theirs.
    fn rank(self, heading: &str) -> Option<usize> {
        let spellings = ["", "user", "primaryuser"].map(|lead| heading.strip_prefix(lead));
        self.headings().iter().position(|known| spellings.contains(&Some(*known)))
    }
}

/// In lower case, without spaces, punctuation or a remark in brackets.
fn simplified(heading: &str) -> String {
    let words = heading.split(['[', '(']).next().unwrap_or_default();
    words.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub struct Columns {
    /// Each meaning has one place at most, except that every account's column counts.
    places: Vec<(Meaning, usize)>,
    /// Empty for a file that has none.
    pub header: Vec<String>,
    pub width: usize,
}

impl Columns {
    /// Nothing, unless the row is a header with a column that says who a person is.
    pub fn of_header(row: &StringRecord) -> Option<Self> {
        let headings: Vec<String> = row.iter().map(simplified).collect();
        let mut places = Vec::new();
        for &meaning in Meaning::ALL {
            let is_free = |place: &usize| places.iter().all(|(_, taken)| taken != place);
            let mut found: Vec<(usize, usize)> = (0..headings.len())
                .filter(is_free)
                .filter_map(|place| Some((meaning.rank(&headings[place])?, place)))
                .collect();

            found.sort_unstable();
            if meaning != Meaning::Account {
                found.truncate(1);
            }
            places.extend(found.into_iter().map(|(_, place)| (meaning, place)));
        }

        let header = row.iter().map(|heading| heading.trim().to_owned()).collect();
        let columns = Self { places, header, width: row.len() };
        (columns.has(Meaning::Email) || columns.has(Meaning::Account)).then_some(columns)
    }

    /// For a bare list, whose first row has one address in it.
    pub fn of_first_row(row: &StringRecord) -> Option<Self> {
        let is_address = |place: &usize| {
            let cell = row[*place].trim();
            cell.matches('@').count() == 1 && !cell.contains([',', ';', '\t', '|'])
        };
        let addresses: Vec<usize> = (0..row.len()).filter(is_address).collect();
        let [place] = addresses[..] else { return None };

        Some(Self { places: vec![(Meaning::Email, place)], header: Vec::new(), width: row.len() })
    }

    pub fn count(&self) -> usize {
        self.places.len()
    }

    pub fn has(&self, meaning: Meaning) -> bool {
        self.places_of(meaning).next().is_some()
    }

    pub fn places_of(&self, meaning: Meaning) -> impl Iterator<Item = usize> {
        self.places.iter().filter(move |(known, _)| *known == meaning).map(|(_, place)| *place)
    }

    /// Such as `"Primary Email" as email`.
    pub fn described(&self) -> Vec<String> {
        let describe = |(meaning, place): &(Meaning, usize)| match self.header.get(*place) {
            Some(heading) => format!("{heading:?} as {meaning}"),
            None => format!("column {} as {meaning}", place + 1),
        };
        self.places.iter().map(describe).collect()
    }
}
