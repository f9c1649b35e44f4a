//! Where programs take a secret, if no name such as `--password` or `--api-key` says so.

use crate::redact::kinds;
use crate::redact::names::{Name, Proof};

/// Each list has spaces between its words.
pub struct Program {
    pub names: &'static str,
    /// A subcommand or flag, one of which must come first.
    pub after: &'static str,
    pub place: Place,
    pub name: Name,
}

#[derive(Clone, Copy)]
pub enum Place {
    /// `-p VALUE`, `-pVALUE` or `-p=VALUE`.
    Flag(&'static str),
    /// Only `-pVALUE`: alone, the flag asks for the password.
    Glued(&'static str),
    /// `-u USER:VALUE`, with this separator. With no flags, the last word.
    Pair(&'static str, u8),
    /// Counted from 0 among the words that are no flags.
    Operand(usize),
    Last,
    /// Oracle's `USER/VALUE@HOST`.
    Connect,
    Cookies(&'static str),
    /// The value of every `NAME=VALUE`, whatever its name.
    Settings,
}

const fn password(names: &'static str, after: &'static str, place: Place) -> Program {
    Program { names, after, place, name: Name::PASSWORD }
}

/// For a place that as often holds something harmless.
const fn maybe_password(names: &'static str, after: &'static str, place: Place) -> Program {
    Program { names, after, place, name: Name { kind: kinds::PASSWORD, proof: Proof::Mixed } }
}

const fn secret(names: &'static str, after: &'static str, place: Place) -> Program {
    Program { names, after, place, name: Name { kind: kinds::SECRET, proof: Proof::Mixed } }
}

const fn token(names: &'static str, after: &'static str, place: Place) -> Program {
    Program { names, after, place, name: Name { kind: kinds::TOKEN, proof: Proof::Random } }
}

use Place::{Connect, Cookies, Flag, Glued, Last, Operand, Pair, Settings};

#[rustfmt::skip]
pub const PROGRAMS: &[Program] = &[
    // Databases and queues.
    password("mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlpump mysqlbinlog \
        mysqlsh mysqlslap mariadb mariadb-dump mariadb-admin mariabackup", "", Glued("-p")),
    password("mysqladmin mariadb-admin", "password", Operand(0)),
    password("mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat mongotop \
        mongofiles cqlsh cypher-shell mycli mydumper myloader beeline couchbase-cli", "", Flag("-p")),
    password("sqlcmd bcp osql isql tsql sqsh mssql-cli", "", Flag("-P")),
    password("redis-cli valkey-cli keydb-cli redis-benchmark", "", Flag("-a")),
    password("redis-cli valkey-cli", "AUTH auth", Last),
    password("sqlplus sqlldr expdp impdp rman sqlcl", "", Connect),
    password("db2", "using", Operand(0)),
    password("nodetool plink pscp psftp putty", "", Flag("-pw")),
    password("vsql", "", Flag("-w")),
    password("neo4j-admin", "set-initial-password", Operand(0)),
    password("influx", "setup", Flag("-p")),
    token("influx vercel snyk codecov", "", Flag("-t")),
    password("rabbitmqctl", "add_user change_password authenticate_user", Operand(1)),
    password("rabbitmqadmin", "", Flag("-p")),
    password("mosquitto_pub mosquitto_sub mosquitto_rr mqtt mqttx", "", Flag("-P")),
    password("etcdctl", "", Pair("--user -u", b':')),
    // HTTP and file transfer.
    password("curl curlie", "", Pair("-u --user", b':')),
    password("curl", "", Pair("-U --proxy-user", b':')),
    password("curl", "", Pair("-E --cert", b':')),
    secret("curl", "", Cookies("-b")),
    password("http https xh httpie hey", "", Pair("-a --auth", b':')),
    password("ab", "", Pair("-A", b':')),
    password("lftp", "", Pair("-u", b',')),
    password("sshpass ncftp ncftpget ncftpput evil-winrm rdesktop psexec", "", Flag("-p")),
    password("smbclient rpcclient smbget smbcacls smbtree samba-tool winexe", "", Pair("-U --user", b'%')),
    password("xfreerdp wlfreerdp xfreerdp3", "", Flag("/p")),
    password("skopeo buildah podman", "", Pair("--creds --src-creds", b':')),
    password("skopeo", "", Pair("--dest-creds", b':')),
    password("swaks", "", Flag("-ap")),
    secret("mc mcli", "alias", Operand(4)),
    // Registries, clouds and CI.
    password("docker podman nerdctl buildah skopeo helm oras crane regctl cosign az oc cf fly \
        argocd ibmcloud conan", "login auth user", Flag("-p")),
    password("cf", "auth", Operand(1)),
    password("twine poetry flit uv", "upload publish", Flag("-p")),
    password("poetry", "config", Operand(2)),
    token("poetry", "config", Operand(1)),
    token("composer", "config", Last),
    maybe_password("composer", "--auth -a --global -g", Operand(2)),
    password("bundle", "config", Pair("", b':')),
    token("dotnet nuget choco", "push apikey", Flag("-k")),
    token("nuget", "setApiKey setapikey", Operand(0)),
    secret("dotnet", "user-secrets", Operand(2)),
    secret("gh glab", "secret variable", Flag("-b --body -v --value")),
    secret("aws", "", Flag("--secret-string --secret-binary")),
    secret("aws", "put-parameter", Flag("--value")),
    secret("az", "secret", Flag("--value")),
    secret("pulumi", "--secret", Last),
    secret("vault bao", "login unseal", Operand(0)),
    token("cargo wandb snyk ngrok", "login auth authtoken", Operand(0)),
    token("doctl oc glab", "init login", Flag("-t")),
    token("sonar-scanner mvn gradle", "", Flag("-Dsonar.login")),
    // Directories, devices and accounts.
    password("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd ldapcompare", "", Flag("-w")),
    password("ldappasswd slappasswd", "", Flag("-s")),
    password("ipmitool", "", Flag("-P")),
    password("snmpwalk snmpget snmpset snmpbulkwalk", "", Flag("-A")),
    password("snmpwalk snmpget snmpset snmpbulkwalk", "", Flag("-X")),
    maybe_password("snmpwalk snmpget snmpset snmpbulkwalk", "", Flag("-c")),
    password("useradd usermod racadm", "", Flag("-p")),
    password("htpasswd mosquitto_passwd", "-b -bc -cb -nb -bn -Bb -bB -Bbn -nbB -bBc -cbB -Bbc -bnB -nBb -cBb -bcB -bm -nbm -bs", Last),
    maybe_password("net", "user", Operand(1)),
    maybe_password("net", "use", Last),
    password("schtasks", "", Flag("/rp /RP")),
    password("wpa_passphrase", "", Operand(1)),
    password("security", "add-generic-password add-internet-password", Flag("-w")),
    password("security", "unlock-keychain create-keychain", Flag("-p")),
    password("security", "import", Flag("-P")),
    password("security", "set-key-partition-list", Flag("-k")),
    password("ConvertTo-SecureString", "", Operand(0)),
    maybe_password("drush", "upwd user:password", Operand(1)),
    maybe_password("mkpasswd", "", Last),
    maybe_password("radtest", "", Operand(1)),
    maybe_password("radtest radclient", "", Last),
    password("caddy", "hash-password", Flag("--plaintext -p")),
    password("sslocal ssserver ss-local ss-server", "", Flag("-k")),
    password("gbak gfix gsec", "", Flag("-pas")),
    token("oathtool", "", Last),
    token("consul", "keyring", Flag("-install -use -remove")),
    secret("vault bao", "put patch", Settings),
    secret("fly flyctl supabase doppler infisical", "secrets", Settings),
    secret("eas databricks", "secret:create env:create put-secret", Flag("--value --string-value")),
    secret("ab", "", Cookies("-C")),
    // Archives and keys.
    password("bitcoin-cli", "walletpassphrase encryptwallet", Operand(0)),
    password("qpdf", "--encrypt", Operand(0)),
    password("zip unzip zipcloak", "", Flag("-P")),
    password("7z 7za 7zr 7zz rar unrar", "", Glued("-p")),
    password("openssl", "enc aes-256-cbc aes-128-cbc des3", Flag("-k -K")),
    maybe_password("openssl", "passwd", Last),
    secret("openssl", "dgst", Flag("-hmac")),
    password("ssh-keygen", "", Flag("-N")),
    password("ssh-keygen", "", Flag("-P")),
    password("signtool certutil", "", Flag("/p -p")),
];

/// Commands that read a secret from standard input: all the words of one entry must be there.
/// So does any with a flag that ends in `-stdin`.
#[rustfmt::skip]
pub const STDIN_READERS: &[&str] = &[
    "sudo -S", "--with-token", "--passphrase-fd", "kinit", "cryptsetup", "smbpasswd", "passwd",
    "secret set", "secret put", "secret create", "secrets create", "secrets versions add",
    "vault login", "env add", "secret-tool store", "encrypt_string", "pass insert", "-pass stdin",
    "-passin stdin", "htpasswd", "vncpasswd", "login --password", "--password-file -",
];

/// Programs that take a user, and to which `-p VALUE` is a database, a project or a profile.
pub const OTHER_MEANINGS_OF_P: &str = "mysql mysqldump mysqladmin mariadb run exec compose \
    docker-compose cargo mkdir cp install rsync diff git sudo ssh scp ps journalctl systemctl \
    python python3 pytest go date";

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::{self, Reading, Redactor, Tally};

    #[test]
    fn every_program_loses_a_literal_secret_and_keeps_a_variable() {
        let redactor = Redactor::new("", &redact::Settings::default());
        let redact = |text: &str| redactor.replace(text, Reading::Command, &mut Tally::default());
        let secret: String = ('a'..='j').zip('0'..='9').flat_map(|it| [it.0, 'Q', it.1]).collect();
        for program in PROGRAMS {
            let first = |list: &'static str| list.split(' ').next().unwrap_or_default();
            let before = match program.place {
                Flag(flags) => format!("{} ", first(flags)),
                Glued(flags) => first(flags).to_owned(),
                Pair(flags, separator) => format!("{} ada{}", first(flags), char::from(separator)),
                Operand(index) => "word ".repeat(index),
                Last => "word ".to_owned(),
                Settings => "word=".to_owned(),
                Connect => "ada/".to_owned(),
                Cookies(flags) => format!("{} sid=", first(flags)),
            };
            for name in program.names.split(' ') {
                let start = format!("{name} {} {before}", first(program.after));
                let redacted = redact(&format!("{start}{secret} && ls"));
                let is_replaced = redacted.starts_with(&format!("{start}[redacted:"));
                assert!(is_replaced && redacted.ends_with("] && ls"), "{redacted}");

                let harmless = format!("{start}$SECRET && ls");
                assert_eq!(redact(&harmless), harmless);
            }
        }
    }
}
