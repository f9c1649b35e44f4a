//! The API's description in OpenAPI 3.1, made from the table of routes and the types that they
//! take and give.

use hooktrail_core::wire::Refusal;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::{Access, Route};

/// What a route of the API does. It is refused any parameter that this does not name.
pub struct Operation {
    id: String,
    summary: String,
    pub(super) parameters: Vec<Parameter>,
    request: Option<Content>,
    /// Without one, the answer is 204.
    response: Option<Content>,
}

pub struct Parameter {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Value,
}

/// The forms that a body may have.
pub struct Content {
    json: Option<fn(&mut SchemaGenerator) -> Schema>,
    other_types: &'static [&'static str],
}

impl Operation {
    pub fn new(id: impl Into<String>, summary: impl Into<String>) -> Self {
        let (id, summary) = (id.into(), summary.into());
        Self { id, summary, parameters: Vec::new(), request: None, response: None }
    }

    pub fn taking(self, parameters: Vec<Parameter>) -> Self {
        Self { parameters, ..self }
    }

    pub fn reading(self, body: Content) -> Self {
        Self { request: Some(body), ..self }
    }

    pub fn answering(self, body: Content) -> Self {
        Self { response: Some(body), ..self }
    }
}

impl Parameter {
    pub fn text(name: &'static str, description: &'static str, words: Option<&[&str]>) -> Self {
        let schema = match words {
            Some(words) => json!({"type": "string", "enum": words}),
            None => json!({"type": "string"}),
        };
        Self { name, description, schema }
    }

    pub fn filter() -> Self {
        Self::text("q", "A filter, such as `outcome:blocked tool:Bash since:7d`.", None)
    }
}

impl Content {
    pub fn json<T: JsonSchema>() -> Self {
        Self { json: Some(SchemaGenerator::subschema_for::<T>), other_types: &[] }
    }

    pub fn any_object() -> Self {
        Self::json::<Map<String, Value>>()
    }

    pub fn page_of<T: JsonSchema>() -> Self {
        let page = |schemas: &mut SchemaGenerator| {
            json_schema!({"type": "object", "properties": {
                "items": {"type": "array", "items": schemas.subschema_for::<T>()},
                "next_cursor": {"type": ["string", "null"]},
            }})
        };
        Self { json: Some(page), other_types: &[] }
    }

    pub fn of_types(media_types: &'static [&'static str]) -> Self {
        Self { json: None, other_types: media_types }
    }

    pub fn or(self, other_types: &'static [&'static str]) -> Self {
        Self { other_types, ..self }
    }

    fn describe(&self, schemas: &mut SchemaGenerator) -> Map<String, Value> {
        let json = self.json.map(|schema| ("application/json", json!({"schema": schema(schemas)})));
        let others = self.other_types.iter().map(|media_type| (*media_type, json!({})));
        json.into_iter().chain(others).map(|(name, form)| (name.to_owned(), form)).collect()
    }
}

/// A field that a request may leave out is still always in an answer, so each has its schemas.
struct Schemas {
    requests: SchemaGenerator,
    responses: SchemaGenerator,
}

pub fn document<S>(routes: &[Route<S>]) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    let mut schemas = Schemas {
        requests: settings.clone().for_deserialize().into_generator(),
        responses: settings.for_serialize().into_generator(),
    };

    let mut paths = json!({});
    for route in routes {
        if let Some(operation) = &route.operation {
            let method = route.method.as_str().to_lowercase();
            paths[route.path][method] = describe(route, operation, &mut schemas);
        }
    }

    let error = Content::json::<Refusal>().describe(&mut schemas.responses);
    let mut definitions = schemas.responses.take_definitions(true);
    definitions.extend(schemas.requests.take_definitions(true));
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Hooktrail",
            "version": "1",
            "description": "Each operation's security lists the roles that may use it. Later \
                            versions may add fields, and will change none.",
        },
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": {"description": "A refusal or failure.", "content": error}},
            "schemas": definitions,
        },
    })
}

fn describe<S>(route: &Route<S>, operation: &Operation, schemas: &mut Schemas) -> Value {
    let in_path =
        route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let in_path = in_path.map(|name| {
        let kind = if name == "id" { "integer" } else { "string" };
        json!({"name": name, "in": "path", "required": true, "schema": {"type": kind}})
    });
    let in_query = operation.parameters.iter().map(|Parameter { name, description, schema }| {
        json!({"name": name, "in": "query", "description": description, "schema": schema})
    });
    let security = match route.access {
        Access::Public => json!([]),
        Access::Roles(roles) => json!([{"token": roles}]),
    };

    let mut described = json!({
        "operationId": operation.id,
        "summary": operation.summary,
        "security": security,
        "parameters": Vec::from_iter(in_path.chain(in_query)),
        "responses": {"default": {"$ref": "#/components/responses/Error"}},
    });
    if let Some(body) = &operation.request {
        let content = body.describe(&mut schemas.requests);
        described["requestBody"] = json!({"required": true, "content": content});
    }
    match &operation.response {
        Some(body) => {
            let content = body.describe(&mut schemas.responses);
            described["responses"]["200"] = json!({"description": "Success.", "content": content});
        }
        None => described["responses"]["204"] = json!({"description": "Done."}),
    }
    described
}
