"""What the vendors' request types have and no probe carries, by the reason why. See tests/surface.py."""

ROUTED = "The route chooses the model."
ELSEWHERE = "The same field, block or value is probed where clients put it; here it is a second place for it."
WRONG_ROLE = "The types allow it, and the API does not take it from this author."
NO_WIRE_FORM = "A Python value that the SDK turns into a string."
SETTING = "A setting inside a hosted tool or item. These are compared whole, and one of each is probed."
VERSION = "Another version or sibling of a hosted tool or item that is probed, and is carried the same way."
VALUE = "One more word for a setting that is probed, which no other vendor has and no gateway maps."
ACCOUNT = "It needs an account's own resources, or access that the vendor grants."
REMOTE = "It names a server that a gateway might call."
STATE = "It refers to what the vendor has stored, or to an answer that is still under way."
CLOUD = "Only Vertex AI, the Live API or a model for speech or video takes it."
RUNTIME = "It tunes the server's runtime or an older sampler, and stands beside options that are probed."
PROGRAM = "It belongs to a call that the vendor's own code or toolset made, which needs a live container."
NO_OBJECT = "A call's arguments are an object, so the top of their schema has no items."
UNRELEASED = "No model that a shipped backend names takes it."
ENVELOPE = "It changes only the padding or the side notes of the answer, and nothing that the model sees."
HEADER = "The SDK sends it as a header."
NEWER = "It is not known that the route's model takes it, so a gateway may be right to leave it out."

REASONS = {
    "anthropic": {
        ROUTED: "model=*",
        ELSEWHERE: """*cache_control.ttl *cache_control.ttl=* *>.content*.cache_control tools<*>.cache_control
            *<tool_result>.content<document>.* *<tool_result>.content<image>.source* *<text>.citations
            *content.citations *<search_result>.citations system.citations *.source<content>.content*
            *<tool_result>.content<image>.transformations thinking<enabled>.display""",
        WRONG_ROLE: """messages<user>.content<*_tool_result> messages<user>.content<*thinking>
            messages<user>.content<*tool_use> messages<assistant>.content<document>
            messages<assistant>.content<image> messages<assistant>.content<search_result>
            messages<assistant>.content<tool_result>""",
        NO_WIRE_FORM: "*.data:list",
        SETTING: "tools<*_20*>.* *<server_tool_use>.* *_tool_result>.* *.citations<*",
        VERSION: "tools<*_20*> tools<tool_search*> messages<assistant>.content<*_tool_result>",
        VALUE: "speed=standard *.oversized_image=downsize *<tool_result>.status=completed",
        ACCOUNT: "user_profile_id workspace_id *<container_upload>",
        PROGRAM: "*.toolset_name *.caller<* *<browser_state> *.allowed_callers=* *.status=running",
        UNRELEASED: "thinking<between_tools>",
    },
    "openai-chat": {
        ROUTED: "model=*",
        ELSEWHERE: """*.prompt_cache_breakpoint *>.name *.detail=auto
            prediction.content:list function_call=none""",
        SETTING: "web_search_options.* tools<custom>.custom.format*",
        VALUE: "audio.* prompt_cache_retention=* service_tier=* prompt_cache_options.* *breakpoint.ttl",
        STATE: "messages<assistant>.audio",
        ENVELOPE: "moderation.policy stream_options.include_obfuscation",
    },
    "openai-responses": {
        ROUTED: "model=*",
        ELSEWHERE: """*.id *_output>.status *_output>.output<input_*>.* *_output>.name*
            reasoning.generate_summary tools<namespace>.tools* input<additional_tools>.*
            input<custom_tool_call_output>.output<* *.prompt_cache_breakpoint *<input_file>.detail
            tools<custom>.allowed_callers tools<custom>.defer_loading tool_choice<*>""",
        SETTING: """input<apply_patch_*>.* input<shell_*>.* input<web_search_call>.* include=* *.annotations<*
            tools<apply_patch>.* tools<code_interpreter>.* tools<custom>.format* tools<file_search>.*
            tools<image_generation>.* tools<shell>.* tools<tool_search>.* tools<web_search>.*
            input<local_shell_*>.* input<tool_search_*>.* tools<web_search_preview>.* input<computer_*>.*
            input<code_interpreter_call>.* input<file_search_call>.* input<image_generation_call>.*
            input<mcp_call>.*""",
        VERSION: """input<*_call> input<*_call_output> input<program*>
            tools<web_search_*> tools<computer*> tools<clock> tools<video_read> tools<programmatic*>""",
        VALUE: """prompt_cache_retention=* service_tier=* truncation=disabled *.phase=final_answer
            prompt_cache_options.* *breakpoint.ttl""",
        ACCOUNT: "access_programs prompt storage_routing image reasoning.experimental reasoning.mode",
        REMOTE: "tools<mcp>.* input<mcp_*>",
        STATE: "background* conversation previous_response_id *.status=in_progress *.status=incomplete",
        PROGRAM: "*.async *.caller *.allowed_callers=programmatic",
        ENVELOPE: "moderation.policy stream_options",
        UNRELEASED: """reasoning.context *<input_audio> *<input_video_reference> input<reasoning_deadline>
            input<configuration_update> input<current_time_reminder>""",
    },
    "gemini": {
        ELSEWHERE: "tools.functionDeclarations.response",
        WRONG_ROLE: "systemInstruction.parts.*",
        SETTING: """*.codeExecutionResult.* *.executableCode.* tools.googleSearch.* tools.googleMaps.*
            *.toolCall.* *.toolResponse.* *.speechConfig.*""",
        VERSION: "tools.googleSearchRetrieval tools.computerUse *.toolCall *.toolResponse",
        VALUE: "safetySettings.* *=*UNSPECIFIED *.thinkingLevel=XHIGH *.mediaResolution=*",
        REMOTE: "tools.mcpServers",
        CLOUD: """labels *Metadata *.displayName *.mediaProcessing *audioT* *.partialArgs *.willContinue
            *.scheduling *.behavior *.translationConfig *.routingConfig *.modelSelectionConfig
            *.enableAffectiveDialog *.responseModalities=* *.streamFunctionCallArguments tools.retrieval
            tools.*Search *.functionResponse.parts.fileData""",
        UNRELEASED: "*.responseFormat *parts.mediaResolution",
    },
    "ollama": {
        RUNTIME: """options.embedding_only options.f16_kv options.logits_all options.low_vram options.main_gpu
            options.mirostat* options.num_* options.numa options.penalize_newline options.tfs_z
            options.typical_p options.use_m* options.vocab_only""",
        NO_OBJECT: "tools.function.parameters.items",
    },
}

BETA_REASONS = {
    "anthropic": {
        HEADER: "betas",
        ELSEWHERE: "*<assistant>.content<search_result>",
        WRONG_ROLE: "messages<user>.content<*> *<tool_addition> *<tool_removal> *<tool_result>",
        SETTING: "context_management.* mcp_servers.* tools<*>.* *.content<*>.* resumption<*",
        VERSION: "tools<*_202[45]*> *<advisor_tool_result> *<mcp_tool_listing> *<fallback> compaction",
        ACCOUNT: "billing_policy",
        STATE: "fallback_credit_token thread",
        NEWER: "messages<system>.* output_config.task_budget thinking<*",
    },
    "openai-responses": {
        HEADER: "betas",
        SETTING: "input<agent_message>.*",
        NEWER: "multi_agent input<multi_agent_*> *.agent",
    },
}
