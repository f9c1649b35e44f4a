//! As much of a browser as the tests need: one cookie, and forms.

use hooktrail_tests::Collector;
use reqwest::{Method, RequestBuilder, Response};

pub struct Browser<'a> {
    pub collector: &'a Collector,
    pub cookie: String,
}

pub fn header<'a>(response: &'a Response, name: &str) -> &'a str {
    response.headers().get(name).map_or("", |value| value.to_str().unwrap())
}

pub fn sign_in_form(collector: &Collector, fields: &[(&str, &str)]) -> RequestBuilder {
    collector.request(Method::POST, "/sign-in").form(fields)
}

impl<'a> Browser<'a> {
    pub async fn sign_in(collector: &'a Collector, fields: &[(&str, &str)]) -> Self {
        let response = sign_in_form(collector, fields).send().await.unwrap();
        assert_eq!(response.status(), 303);
        let cookie = header(&response, "set-cookie").split(';').next().unwrap().to_owned();
        Self { collector, cookie }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.collector.request(method, path).header("cookie", &self.cookie)
    }

    pub async fn status(&self, path: &str) -> u16 {
        self.request(Method::GET, path).send().await.unwrap().status().as_u16()
    }

    pub async fn text(&self, path: &str) -> String {
        let response = self.request(Method::GET, path).send().await.unwrap();
        assert_eq!(response.status(), 200, "{path}");
        response.text().await.unwrap()
    }

    pub async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        let request = self.request(Method::POST, path).header("sec-fetch-site", "same-origin");
        request.form(fields).send().await.unwrap()
    }
}

/// The token or password that a page shows once.
pub async fn shown_secret(response: Response) -> String {
    let page = response.error_for_status().unwrap().text().await.unwrap();
    page.split_once("id=\"secret\">").unwrap().1.split('<').next().unwrap().to_owned()
}
