use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::{
    Error, body,
    reply::{Reply, one_or_many, string},
    resource::targets,
};
use crate::fuzz;

#[test]
fn replies() {
    let message = json!({ "MessageId": "Base.1.0.PropertyMissing", "Message": "No Image", "MessageArgs": ["Image"] });
    let samples = [
        json!({ "error": { "code": "Base.1.0.GeneralError", "message": "No", "@Message.ExtendedInfo": [message] } }),
        json!({ "@odata.etag": "W/\"1\"", "Messages": [message, message] }),
        json!({ "Members": [{ "@odata.id": "/redfish/v1/Systems/1", "Name": "a" }, "/redfish/v1/Systems/2"] }),
    ];
    fuzz::bytes(&samples.map(|sample| sample.to_string()), |input| {
        let body = body::parse(input).ok().filter(Value::is_object)?;
        let reply = Reply { status: 400, headers: HeaderMap::new(), body, size: input.len() };
        let error =
            Error::Status { status: 400, request: "GET".into(), detail: reply.explanation(), clues: reply.clues() };
        fuzz::assert_fit(&error.at("bmc.test:443").message, 2000);
        assert!(reply.etag().is_none_or(|tag| !tag.is_empty()));
        targets(&reply.body["Members"]).iter().for_each(|link| fuzz::assert_fit(link, 512));
        one_or_many(&reply.body["Members"]).iter().for_each(|member| fuzz::assert_fit(&string(&member["Name"]), 128));
        Some(())
    });
}
