//! The body of an agent's call, held to its limits.

use std::time::Duration;

use axum::{
    body::HttpBody,
    extract::{FromRequest, Request},
    http::StatusCode,
};

use crate::{
    intake::{Refusal, Room, weight},
    protocol::Call,
    text,
};

/// Room for a server with a thousand paths to its disks.
const MAX_MIB: usize = 1;
const MAX_PARSED_MIB: usize = 16;
const PATIENCE: Duration = Duration::from_secs(20);

static ARRIVING: Room = Room::new(32 << 20);

/// All its text is fit for a status.
pub struct Report(pub Call);

impl<S: Sync> FromRequest<S> for Report {
    type Rejection = (StatusCode, String);

    async fn from_request(request: Request, _: &S) -> Result<Self, Self::Rejection> {
        let body = request.into_body();
        let declared = body.size_hint().exact();
        let gather = ARRIVING.gather(body.into_data_stream(), declared, MAX_MIB << 20, PATIENCE / 2);
        let late = |_| (StatusCode::REQUEST_TIMEOUT, format!("the call did not arrive in {} s", PATIENCE.as_secs()));
        let json = tokio::time::timeout(PATIENCE, gather).await.map_err(late)?.map_err(|refusal| match refusal {
            Refusal::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, format!("the call is larger than {MAX_MIB} MiB")),
            Refusal::Crowded => (StatusCode::SERVICE_UNAVAILABLE, "too many large calls are arriving".into()),
            Refusal::Broken(error) => (StatusCode::BAD_REQUEST, text::root_cause(&error)),
        })?;
        if weight(&json) > MAX_PARSED_MIB << 20 {
            return Err((StatusCode::PAYLOAD_TOO_LARGE, format!("the call takes over {MAX_PARSED_MIB} MiB to parse")));
        }
        let call = serde_json::from_slice::<Call>(&json);
        let call = call.map_err(|error| (StatusCode::BAD_REQUEST, text::line(&error.to_string(), 200)))?;
        Ok(Self(call.tidied()))
    }
}
