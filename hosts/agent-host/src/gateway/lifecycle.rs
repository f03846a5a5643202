//! Every request that is not about tools: the handshake, discovery, ping, and the refusal of the rest.

use rmcp::{
    RoleServer, ServerHandler,
    model::{
        ClientJsonRpcMessage, ErrorData, Implementation, InitializeResult, ServerCapabilities,
        ServerJsonRpcMessage,
    },
    service::serve_directly,
    transport::OneshotTransport,
};
use serde_json::json;
use wire::json::Object;

/// None of these requests has a reason to be large, and rmcp builds a tree of each.
const REQUEST_BYTES: usize = 1 << 20;

struct Quiver {
    canvas_mode: bool,
}

impl ServerHandler for Quiver {
    fn get_info(&self) -> InitializeResult {
        let info = InitializeResult::new(
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build(),
        )
        .with_server_info(Implementation::new("quiver", env!("CARGO_PKG_VERSION")));
        if self.canvas_mode { info.with_instructions(super::canvas::INSTRUCTIONS) } else { info }
    }
}

/// The result object for one request.
pub(super) async fn answer(request: &str, canvas_mode: bool) -> Result<String, ErrorData> {
    let invalid = |why: String| ErrorData::invalid_request(why, None);
    if request.len() > REQUEST_BYTES {
        return Err(invalid("a request other than tools/call is over its size limit of 1 MiB".into()));
    }
    // rmcp cannot hold every id, and the caller has the real one.
    let request = Object::parse(request).map(|request| request.replace("id", Some("0"))).unwrap_or_default();
    let request: ClientJsonRpcMessage = serde_json::from_str(&request)
        .ok()
        .filter(|request| matches!(request, ClientJsonRpcMessage::Request(_)))
        .ok_or_else(|| invalid("the request's params do not fit its method".into()))?;
    let (transport, mut replies) = OneshotTransport::<RoleServer>::new(request);
    let _service = serve_directly(Quiver { canvas_mode }, transport, None);
    match replies.recv().await {
        Some(ServerJsonRpcMessage::Response(response)) => Ok(json!(response.result).to_string()),
        Some(ServerJsonRpcMessage::Error(error)) => Err(error.error),
        _ => Err(ErrorData::internal_error("the request got no answer", None)),
    }
}
