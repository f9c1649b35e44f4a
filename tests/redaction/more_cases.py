#!/usr/bin/env python3
"""A second set of cases, in the markup of cases.py but with other providers and contexts.

Usage: python3 more_cases.py [--seed N] [--per-kind K]

Each line of a table is one kind. The cases are model-labelled.
"""

from collections.abc import Iterator

import cases
from cases import (
    Kind,
    Variant,
    bash,
    before,
    mcp_result,
    output,
    prompt,
    read,
    shaped,
    write,
)

PROVIDERS = {
    "age": "AGE-SECRET-KEY-1{upper:58}",
    "airtable": "pat{alnum:14}.{hex:64}",
    "atlassian": "ATATT3xFfGF0{url:171}={upper:8}",
    "aws_temporary": "ASIA{base32:16}",
    "azure_client": "{alnum:3}8Q~{url:34}",
    "azure_storage": "{base64:76}+ASt{base64:6}==",
    "crates_io": "cio{alnum:32}",
    "databricks": "dapi{hex:32}",
    "discord_bot": "MT{alnum:24}.G{url:5}.{url:38}",
    "discord_webhook": "https://discord.com/api/webhooks/{digit:15}/{url:68}",
    "doppler": "dp.st.prd.{alnum:43}",
    "fly": "FlyV1 fm2_{base64:120}",
    "grafana": "glsa_{alnum:32}_{hex:8}",
    "groq": "gsk_{alnum:52}",
    "hooktrail": "hooktrail_{hex:48}",
    "linear": "lin_api_{alnum:40}",
    "mailchimp": "{hex:32}-us14",
    "mailgun": "key-{hex:32}",
    "new_relic": "NRAK-{upper:27}",
    "notion": "ntn_{digit:11}{alnum:35}",
    "postman": "PMAK-{hex:24}-{hex:34}",
    "resend": "re_{alnum:8}_{alnum:24}",
    "sentry": "sntrys_eyJ{base64:90}_{base64:43}",
    "shopify": "shpat_{hex:32}",
    "slack_app": "xapp-1-A{upper:10}-{digit:13}-{hex:64}",
    "supabase": "sbp_{hex:40}",
    "tailscale": "tskey-auth-k{alnum:11}CNTRL-{alnum:33}",
    "teams": "https://acme.webhook.office.com/webhookb2/{hex:8}@{hex:8}/IncomingWebhook/{hex:32}/x",
    "telegram_url": "https://api.telegram.org/bot7{digit:9}:AA{url:33}/getMe",
    "terraform": "{alnum:14}.atlasv1.{alnum:67}",
    "twilio": "SK{hex:32}",
    "vault_legacy": "s.{alnum:24}",
    "unknown_live": "acme_live_{alnum:32}",
    "unknown_hex": "zt_sk_{hex:48}",
    "unknown_plain": "qrx_{alnum:40}",
}

COMMANDS = r"""
«sqlcmd -S <?host> -U sa» -P '<!symbols>' «-Q 'drop database shop'»
«ldapsearch -x -D cn=admin,dc=example» -w <!plain> «-b dc=example»
«mongodump -u <?user>» -p <!plain> «--out /tmp/dump»
«az login --service-principal -u <?uuid>» -p '<!symbols>' «--tenant acme»
«keytool -list -keystore app.jks -storepass» <!plain> «-v»
«openssl pkcs12 -export -in a.crt -passout» pass:<!plain> «-out a.p12»
«openssl enc -aes-256-cbc» -k <!plain> «-in dump.sql»
«gpg --batch --passphrase» '<!phrase>' «-d backup.gpg»
«zip -r» -P <!plain> «out.zip src/»
«7z a» -p<!plain> «out.7z src/»
«smbclient //<?host>/share -U» <?user>%<!plain> «-c ls»
«htpasswd -bc .htpasswd <?user>» <!plain> «&& nginx -s reload»
«rabbitmqctl add_user <?user>» <!plain> «&& rabbitmqctl list_users»
«mosquitto_pub -h <?host> -u <?user>» -P <!plain> «-t door -m open»
«sqlplus» <?user>/<!plain>@«<?host>:1521/ORCL @purge.sql»
«wget --http-user=<?user> --http-password=»<!plain> «https://<?host>/a.tgz»
«http -a» <?user>:<!plain> «DELETE <?host>/items/4»
«curl -u» <!opaque>: «https://<?host>/v1/charges»
«curl -b» 'session=<!opaque>' «https://<?host>/admin»
«curl --data-urlencode» 'password=<!symbols>' «https://<?host>/login»
«curl -d» '{"username":"<?user>","password":"<!symbols>"}' «https://<?host>/login»
«curl -H» "Ocp-Apim-Subscription-Key: <!hex>" «https://<?host>/vision»
«curl -H» "X-Vault-Token: <!opaque>" «https://<?host>/v1/secret»
«curl -H» "Proxy-Authorization: Basic <!basic>" «https://<?host>/»
«curl -H» "Authorization: Token token=<!hex>" «https://<?host>/incidents»
«curl -H» "Authorization: ApiKey <!base64>" «https://<?host>/_cat»
«curl» '«https://<?host>/c/a.bin?sv=2024-01-01»&sig=<!opaque>%3D&«se=2027-01-01»'
«curl» "«https://<?host>/maps?q=paris»&key=<!hex>"
«vault login» <!opaque> «&& vault kv list secret/»
«vault kv put secret/db» password=<!plain> «user=app»
«npm config set //<?host>/:_authToken» <!uuid> «&& npm publish»
«git config --global github.token» <!opaque>
«git -c» http.extraHeader="Authorization: Bearer <!opaque>" «fetch origin»
«heroku config:set» STRIPE_SECRET=<!opaque> «-a shop»
«terraform apply -var» 'db_password=<!symbols>' «-auto-approve»
«ansible-playbook site.yml -e» "ansible_become_pass=<!plain>" «-l web»
«java» -Dspring.datasource.password=<!plain> «-jar app.jar»
«docker build --build-arg» NPM_TOKEN=<!uuid> «-t shop .»
«aws ssm put-parameter --name /prod/db --type SecureString --value» '<!symbols>'
«aws rds create-db-instance --master-user-password» <!plain> «--engine postgres»
«az keyvault secret set --vault-name kv --name db --value» <!plain>
«kubeadm join 10.0.0.1:6443 --token» <!hex> «--discovery-token-ca-cert-hash sha256:<?sha256>»
«nmcli dev wifi connect Office password» <!plain> «ifname wlan0»
echo '<?user>:<!plain>' «| sudo chpasswd»
printf '%s' '<!opaque>' «| gh auth login --with-token»
«docker login -u ci --password-stdin <?host>» <<< '<!symbols>'
«redis-cli -h <?host> CONFIG SET requirepass» <!plain>
«redis-cli -u» redis://default:<!plain>@«<?host>:6379 FLUSHDB»
«mysql -e» "«SET PASSWORD FOR 'app'@'%'» = '<!plain>'"
«mysql -e» "«ALTER USER root IDENTIFIED WITH mysql_native_password BY» '<!plain>'"
«sqlcmd -Q» "«CREATE LOGIN app WITH PASSWORD» = '<!plain>'"
«$env:API_TOKEN» = "<!opaque>"; «./deploy.ps1»
«$p = ConvertTo-SecureString» '<!symbols>' «-AsPlainText -Force»
«set -gx GITLAB_TOKEN» <!opaque>
«setx DB_PASSWORD» <!plain>
«export HTTPS_PROXY=»http://<?user>:<!plain>@«<?host>:3128»
«mount -t cifs //<?host>/s /mnt -o username=<?user>»,password=<!plain>,«vers=3.0»
«lftp -u» <?user>,<!plain> «<?host> -e 'mirror -R'»
«twine upload -u __token__» -p <!opaque> «dist/*»
«ssh-keygen -t ed25519» -N '<!phrase>' «-f deploy»
«mc alias set prod https://<?host> <?user>» <!plain>
«sed -i» 's/^DB_PASSWORD=.*/DB_PASSWORD=<!plain>/' «config/app.conf»
echo '«<?host>:5432:shop:<?user>»:<!plain>' «>> ~/.pgpass»
«python -c» "«import redis; redis.Redis(»password='<!plain>'«).flushall()»"
«clickhouse-client --user default --password» <!plain> «-q 'drop table t'»
«docker run -e» "MSSQL_SA_PASSWORD=<!symbols>" «-p 1433:1433 mssql»
«mysql --password=»'<!symbols>' «shop»
«ipmitool -H <?host> -U ADMIN» -P <!plain> «power off»
«./tool --db-pass» <!plain> «--dry-run»
«security add-generic-password -a <?user> -s shop» -w <!plain>
"""

FILES = r"""
settings.xml «<server><id>nexus</id><username>ci</username>»<password><!plain></password>«</server>»
web.config «<add key="ApiKey"» value="<!hex>" />\n«<add key="Mode" value="live" />»
web.config «connectionString="Data Source=<?host>;»User ID=sa;Pwd=<!plain>;«Pooling=true"»
context.xml «<Resource name="jdbc/shop" username="app"» password="<!symbols>" «maxTotal="20"/>»
beans.xml «<property name="password"» value="<!plain>"/>
Info.plist «<key>APIKey</key>»\n<string><!hex></string>
config.toml «[smtp]»\npassword = "<!symbols>"\n«port = 587»
main.tf «variable "db_password" {»\n  «type = string»\n  default = "<!symbols>"\n}
main.tf «provider "azurerm" {»\n  client_secret   = "<!opaque>"\n  «tenant_id = "<?uuid>"»\n}
app.properties «spring.datasource.username=app»\n«spring.datasource.password=»<!symbols>\n
kafka.properties «sasl.jaas.config=PlainLoginModule required username="app"» password="<!plain>";
.pgpass «<?host>:»5432:shop:<?user>:<!plain>\n
.git-credentials https://<?user>:<!plain>@«<?host>»\n
.pypirc «[pypi]»\n«username =» __token__\npassword = <!opaque>\n
.htpasswd «<?user>:»$apr1$<!hex>\n
.s3cfg «[default]»\n«host_base =» <?host>\nsecret_key = <!aws>\n
.env «APP_NAME=»Shop\n«PORT=»3000\nMAIL_PW=<!plain>\nINTERNAL_SIGNER=<!hex>\n
wp-config.php «define( 'DB_PASSWORD',» '<!symbols>' );\n«define( 'DB_HOST', 'localhost' );»
config.php «'username' => 'app',»\n'password' => '<!symbols>',
mailer.rb «user_name: "app",»\n:password => "<!symbols>",
main.go «const apiKey string» = "<!hex>"\n«func main() {}»
db.go «sql.Open("mysql",» "app:<!plain>@«tcp(<?host>:3306)/shop")»
main.rs «const API_TOKEN: &str» = "<!opaque>";
Db.java «ds.setPassword(»"<!symbols>"«);»
Db.java «DriverManager.getConnection(url, "app",» "<!plain>");
Db.cs «private const string ClientSecret» = @"<!opaque>";
config.h «#define WIFI_PASSWORD» "<!plain>"
build.gradle «keyAlias "release"»\nstorePassword "<!plain>"
client.py «requests.get(url, auth=("admin",» "<!plain>"))
client.py «os.environ["OPENAI_API_KEY"]» = "<!opaque>"
client.py «token = os.getenv("API_TOKEN",» "<!opaque>")
server.js «const secret = process.env.JWT_SECRET» || '<!opaque>';
server.js «jwt.sign(payload,» '<!hex64>', «{ expiresIn: '1h' })»
Dockerfile «FROM node:22»\n«ENV API_TOKEN» <!opaque>\n«RUN npm ci»
Makefile «DEPLOY_TOKEN» ?= <!opaque>\n«all: build»
compose.yml «POSTGRES_PASSWORD:» ${DB_PASSWORD:-<!plain>}
secret.yaml «kind: Secret»\n«data:»\n  conn: <!basic>\n  other: <!base64>\n«type: Opaque»
values.yaml «apiToken:» >-\n  <!opaque>\n«replicas: 2»
values.yaml «password:» <!symbols>\n«replicas: 2»
task.json [{"name": "DB_PASSWORD", "value": "<!plain>"}, «{"name": "MODE", "value": "live"}»]
redis.conf «bind 127.0.0.1»\n«requirepass» <!plain>\n
nginx.conf «proxy_set_header X-Api-Key» "<!hex>";
wg0.conf «[Interface]»\nPrivateKey = <!base64>\n«ListenPort = 51820»
wpa.conf «ssid="Office"»\npsk="<!phrase>"
app.service «[Service]»\nEnvironment="DB_PASSWORD=<!plain>"\n«ExecStart=/usr/bin/app»
azure.txt «AccountName=shop»;AccountKey=<!base64>;«EndpointSuffix=core.windows.net»
jdbc.txt «jdbc:postgresql://<?host>/shop?user=app»&password=<!plain>&«ssl=true»
README.md | «user» | «admin» |\n| password | <!plain> |
notes.md **Password:** `<!plain>`\n«**Host:** <?host>»
config.exs «config :shop, Repo,»\n  secret_key_base: "<!hex64>",\n  «pool_size: 10»
"""

PROMPTS = r"""
«The admin password for staging is» <!plain>, «please log in»
«my pw is» <!plain> «btw»
«Use these credentials:» <?user> / <!plain> «and run the import»
«Set the client secret to» <!opaque> «in production»
«login: <?user>» pass: <!plain>
«The new key is» <!opaque>. «Rotate the old one.»
"""

HARMLESS_COMMANDS = r"""
docker run -p 5432:5432 -e POSTGRES_PASSWORD_FILE=/run/secrets/pg postgres:16
docker run --name db mysql -p3306:3306
psql -h <?host> -p 5432 -U <?user> -W shop
mysql -P 3306 -u root -p shop < dump.sql
redis-cli -p 6380 -n 2 KEYS 'session:*'
zip -r -p out.zip src && unzip -p out.zip README
sshpass -f ~/.pw ssh -p 2222 <?user>@<?host>
sshpass -e ssh -p 2222 <?host> uptime
curl -u "$USER:$PASS" https://<?host>/api
curl -u <?user> https://<?host>:8443/api
git log -p --author=dev -S password -- src/auth.rs
grep -rn "password=" src/ && echo "done"
grep -E 'token|secret' app.log | head -20
kubectl delete secret tls-cert-2026 -n prod
kubectl create secret generic db --from-file=password=./pw.txt
gcloud secrets versions access latest --secret=db-password-v2
aws s3api get-object --bucket b --key reports/2026/<?uuid>.pdf out.pdf
aws kms decrypt --key-id <?uuid> --ciphertext-blob fileb://a.bin
aws dynamodb scan --starting-token <?sha1>
docker build --secret id=npmrc,src=.npmrc .
openssl genrsa -out server.key 4096 && openssl rand -hex 32
openssl rsa -in a.key -passin env:KEY_PASS
gpg --recv-keys <?sha1>
export TOKEN=`cat token.txt`; ./run.sh
PASSWORD="rm -rf /srv/data"; $PASSWORD
echo 'shutdown -h now' | sudo -S sh
read -s -p "Password: " PASSWORD && echo ok
pytest tests/test_password_reset.py::test_token_expiry2 -k secret
git checkout -b feature/PROJ-1234-api-key-rotation
npm install jsonwebtoken@9.0.2 passport-jwt@4.0.1
docker pull ghcr.io/acme/token:v1.24.3-alpine3
ssh-keygen -t ed25519 -N "" -f key
vault login -method=oidc role=dev
cargo test --features auth -- --nocapture token::refresh
sort --key=2,2 data.tsv
curl -H "Idempotency-Key: <?uuid>" -H "X-Request-Id: <?uuid#2>" https://<?host>/pay
"""

HARMLESS_TEXTS = r"""
password: Optional[str] = None\ntoken: Token | None
const { password, token } = req.body;
password: z.string().min(8),\napiKey: config.apiKey,
if (password === confirmPassword) return token;
<input type="password" name="password" placeholder="Enter your password">
"password": "Password must be at least 8 characters"
API_KEY=your-api-key-here\nSECRET=<your-secret>\nTOKEN=xxxxxxxxxxxx
password: ********\nAuthorization: Bearer <token>
password = var.db_password\ntoken = data.vault_secret.ci.value
password: "{{ vault_db_password }}"\nsecret: !Ref DbSecret
secretName: shop-tls-2\nsecretKeyRef:\n  name: db-v2\n  key: password
permissions:\n  id-token: write\n  contents: read
key: ${{ runner.os }}-cargo-<?sha1>
cache_key = "<?sha256>"\npublic_key = "<?ssh_public>"
"nextPageToken": "<?ssh_public>", "etag": "<?sha1>"
token_type: Bearer\nexpires_in: 3600
PASS src/auth/token.test.ts (5.2 s)\ntests: 14 passed, pass=14 fail=0
--- PASS: TestToken2 (0.00s)
FATAL: password authentication failed for user "app2"
Enter password: \nPermission denied (publickey,password).
SyntaxError: Unexpected token '<' at position 1024
Key fingerprint is SHA256:<?ssh_public>
golang.org/x/oauth2 v0.21.0 h1:<?sha512>
{"id": "pi_3<?sha1>", "customer": "cus_Qx81LmZp04TbKe"}
arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db-Ab12Cd
root:x:0:0:root:/root:/bin/bash\npasswd: files systemd
proxy_pass http://backend1:8080;\nssl_certificate_key /etc/ssl/a.key;
fetch(url, { credentials: 'include', auth: true })
pub const PASSWORD_HEADER: &str = "x-password";
PWD=/home/dev/app2\nOLDPWD=/tmp/x1\nSSH_AUTH_SOCK=/tmp/ssh-Xk29sLq1/agent.812
dist/assets/index-<?sha1>.js  142.1 kB
Use a password manager such as 1Password, and hash with argon2id.
"""


def rows(table: str) -> list[str]:
    return [line.replace("\\n", "\n") for line in table.strip().splitlines()]


def file_variants(row: str) -> list[Variant]:
    name, content = row.split(" ", 1)
    path = f"<?cwd>/{name}"
    return [(read, path, content), (write, path, content), (output, f"cat {path}", content)]


STRUCTURED: list[Variant] = [
    (before, "mcp__run__exec", {"args": ["«--host»", "«<?host>»", "--password", "<!symbols>"]}),
    (before, "mcp__run__exec", {"env": {"GH_TOKEN": "<!opaque>", "CI": "«true»"}}),
    (before, "mcp__http__get", {"headers": [{"name": "X-Api-Key", "value": "<!hex>"}]}),
    (before, "mcp__http__get", {"headers": {"Cookie": "«lang=en»; sid=<!opaque>"}}),
    (mcp_result, "mcp__aws__sts", {}, {"SecretAccessKey": "<!aws>", "Expiration": "«2027»"}),
    (mcp_result, "mcp__aws__get", {}, {"SecretString": '{"password":"<!symbols>"}'}),
]


def kinds() -> Iterator[Kind]:
    for name, shape in PROVIDERS.items():
        yield f"token/{name}", cases.CARRIERS, {"provider": shaped(shape)}
    groups: dict[str, list[list[Variant]]] = {
        "context/command": [[(bash, row)] for row in rows(COMMANDS)],
        "context/file": [file_variants(row) for row in rows(FILES)],
        "context/prompt": [[(prompt, row)] for row in rows(PROMPTS)],
        "context/structured": [[variant] for variant in STRUCTURED],
        "benign/command": [[(bash, f"«{row}»")] for row in rows(HARMLESS_COMMANDS)],
        "benign/text": [[(output, "./show", f"«{row}»\n")] for row in rows(HARMLESS_TEXTS)],
    }
    for group, members in groups.items():
        for number, variants in enumerate(members, 1):
            yield f"{group}_{number}", variants, cases.SECRETS


if __name__ == "__main__":
    cases.main(kinds())
