//! An OpenID provider on loopback that answers as a test tells it to.

use std::sync::{Arc, Mutex};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use hooktrail_tests::{Collector, Receiver, Request};
use reqwest::{Method, Url};
use serde_json::{Value, json};

use super::browser::{Browser, header};

const CLIENT_SECRET: &str = "what-the-client-and-the-mock-share";

pub struct Answers {
    pub issuer: String,
    /// `ES256`, `HS256` or `none`.
    pub algorithm: &'static str,
    /// A status that every request gets in place of its answer.
    pub outage: Option<u16>,
    /// Null answers 403.
    pub user_info: Value,
    /// Of the next ID token. Where they have no nonce, it is the code that is redeemed.
    pub claims: Value,
    key: EcdsaKeyPair,
}

pub struct MockProvider {
    pub receiver: Receiver,
    answers: Arc<Mutex<Answers>>,
}

impl MockProvider {
    pub fn start() -> Self {
        let answers = Arc::new(Mutex::new(Answers {
            issuer: String::new(),
            algorithm: "ES256",
            outage: None,
            user_info: Value::Null,
            claims: Value::Null,
            key: EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap(),
        }));
        let shared = answers.clone();
        let receiver = Receiver::start(move |request| {
            let (status, body) = shared.lock().unwrap().to(request);
            (status, body.to_string().into_bytes())
        });
        answers.lock().unwrap().issuer = receiver.url.clone();
        Self { receiver, answers }
    }

    pub fn change(&self, change: impl FnOnce(&mut Answers)) {
        change(&mut self.answers.lock().unwrap());
    }

    pub fn config(&self, rest: &str) -> String {
        let issuer = &self.answers.lock().unwrap().issuer;
        format!(
            "[auth.oidc]\nissuer = '{issuer}'\nclient_id = 'trail'\n\
             client_secret = '{CLIENT_SECRET}'\naccount_domains = ['example.com']\n{rest}\n"
        )
    }

    /// Goes through the flow with an ID token of these claims. The error is the page shown.
    pub async fn sign_in<'a>(
        &self,
        collector: &'a Collector,
        claims: Value,
    ) -> Result<Browser<'a>, String> {
        let begun = collector.request(Method::GET, "/sign-in/oidc").send().await.unwrap();
        let flow = header(&begun, "set-cookie").split(';').next().unwrap().to_owned();
        self.finish(collector, begun, &flow, claims).await
    }

    /// The second half of a flow, in a browser that has these cookies.
    pub async fn finish<'a>(
        &self,
        collector: &'a Collector,
        begun: reqwest::Response,
        cookies: &str,
        mut claims: Value,
    ) -> Result<Browser<'a>, String> {
        let Ok(target) = Url::parse(header(&begun, "location")) else {
            return Err(begun.text().await.unwrap());
        };
        let asked = |wanted: &str| target.query_pairs().find(|(name, _)| name == wanted).unwrap().1;
        claims["nonce"] = asked("nonce").into();
        self.change(|answers| answers.claims = claims);

        let callback = format!("/sign-in/oidc/callback?code=c&state={}", asked("state"));
        let back = collector.request(Method::GET, &callback).header("cookie", cookies);
        let back = back.send().await.unwrap();

        let cookies = back.headers().get_all("set-cookie").iter();
        let mut cookies = cookies.map(|line| line.to_str().unwrap().split(';').next().unwrap());
        match cookies.find(|cookie| cookie.starts_with("hooktrail_sign_in=")).map(str::to_owned) {
            Some(cookie) => Ok(Browser { collector, cookie }),
            None => Err(back.text().await.unwrap()),
        }
    }
}

impl Answers {
    fn to(&self, request: &Request) -> (u16, Value) {
        if let Some(status) = self.outage {
            return (status, json!({}));
        }
        let body = match request.path.as_str() {
            "/.well-known/openid-configuration" => self.configuration(),
            "/keys" if self.algorithm == "ES256" => self.keys(),
            "/keys" => json!({}),
            // Entra ID's older endpoint writes the lifetime as a string.
            "/token" => json!({
                "access_token": "a", "token_type": "Bearer", "expires_in": "3599",
                "id_token": self.id_token(request),
            }),
            "/me" if !self.user_info.is_null() => self.user_info.clone(),
            _ => return (403, json!({})),
        };
        (200, body)
    }

    fn configuration(&self) -> Value {
        let at = |path: &str| format!("{}/{path}", self.issuer);
        json!({
            "issuer": self.issuer, "authorization_endpoint": at("authorize"),
            "token_endpoint": at("token"), "userinfo_endpoint": at("me"), "jwks_uri": at("keys"),
            "response_types_supported": ["code"], "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["ES256", "HS256", "none"],
        })
    }

    fn keys(&self) -> Value {
        let (x, y) = self.key.public_key().as_ref()[1..].split_at(32);
        json!({"keys": [{"kty": "EC", "crv": "P-256", "x": BASE64.encode(x), "y": BASE64.encode(y)}]})
    }

    fn id_token(&self, request: &Request) -> String {
        let code = request.text().split('&').find_map(|field| field.strip_prefix("code="));
        let now = hooktrail::base::clock::now_us() / 1_000_000;
        let mut claims = json!({"iss": self.issuer, "aud": "trail", "iat": now, "exp": now + 600});
        claims["nonce"] = json!(code);
        claims.as_object_mut().unwrap().extend(self.claims.as_object().unwrap().clone());

        let parts = [json!({"alg": self.algorithm}), claims];
        let signed = parts.map(|part| BASE64.encode(part.to_string())).join(".");
        let signature = match self.algorithm {
            "ES256" => {
                BASE64.encode(self.key.sign(&SystemRandom::new(), signed.as_bytes()).unwrap())
            }
            "HS256" => {
                use aws_lc_rs::hmac::{HMAC_SHA256, Key, sign};
                BASE64.encode(sign(
                    &Key::new(HMAC_SHA256, CLIENT_SECRET.as_bytes()),
                    signed.as_bytes(),
                ))
            }
            _ => String::new(),
        };
        format!("{signed}.{signature}")
    }
}
