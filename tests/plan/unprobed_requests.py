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
NOT_YET = "Not probed yet."

REASONS = {
    "anthropic": {
        ROUTED: "model=*",
        ELSEWHERE: """*cache_control.ttl *cache_control.ttl=* *>.content*.cache_control tools<*>.cache_control
            *<tool_result>.content<document>.* *<tool_result>.content<image>.source* *<text>.citations
            *content.citations *<search_result>.citations system.citations *.source<content>.content*
            thinking<enabled>.display messages<system>.content:list""",
        WRONG_ROLE: """messages<user>.content<*_tool_result> messages<user>.content<*thinking>
            messages<user>.content<*tool_use> messages<assistant>.content<document>
            messages<assistant>.content<image> messages<assistant>.content<search_result>
            messages<assistant>.content<tool_result>""",
        NO_WIRE_FORM: "*.data:list",
        SETTING: "tools<*_20*>.* *<server_tool_use>.* *_tool_result>.* *.citations<*",
        VERSION: "tools<*_20*> tools<tool_search*> messages<assistant>.content<*_tool_result>",
        VALUE: "speed=standard",
        ACCOUNT: "user_profile_id workspace_id *<container_upload>",
        NOT_YET: """*.toolset_name *.caller<* *<browser_state> *.transformations *<tool_result>.status
            thinking<between_tools> tools<custom>.allowed_callers""",
    },
    "openai-chat": {
        ROUTED: "model=*",
        ELSEWHERE: """*.prompt_cache_breakpoint *>.name *.content<refusal> *.detail=auto
            prediction.content:list function_call=none tool_choice<custom>""",
        SETTING: "web_search_options.* tools<custom>.custom.format*",
        VALUE: "audio.* prompt_cache_retention=* service_tier=*",
        STATE: "messages<assistant>.audio",
        NOT_YET: "moderation prompt_cache_options *breakpoint.ttl stream_options.include_obfuscation",
    },
    "openai-responses": {
        ROUTED: "model=*",
        ELSEWHERE: """*.id *_output>.status *_output>.output<input_*>.* *_output>.output:list *_output>.name*
            input<custom_tool_call>.namespace reasoning.generate_summary tools<namespace>.tools*
            input<additional_tools>.*""",
        SETTING: """input<apply_patch_*>.* input<shell_*>.* input<web_search_call>.* include=* *.annotations<*
            tools<apply_patch>.* tools<code_interpreter>.* tools<custom>.format* tools<file_search>.*
            tools<image_generation>.* tools<shell>.* tools<tool_search>.* tools<web_search>.*""",
        VERSION: """input<*_call> input<*_call_output> input<tool_search_output> input<program*>
            tools<web_search_*> tools<computer*> tools<clock> tools<video_read> tools<programmatic*>""",
        VALUE: "prompt_cache_retention=* service_tier=* truncation=disabled *.phase=final_answer",
        ACCOUNT: "access_programs prompt storage_routing image reasoning.experimental reasoning.mode",
        REMOTE: "tools<mcp>.* input<mcp_*>",
        STATE: "background* conversation previous_response_id *.status=in_progress *.status=incomplete",
        NOT_YET: """moderation prompt_cache_options *.prompt_cache_breakpoint stream_options reasoning.context
            tool_choice<*> *.async *.caller *.allowed_callers *.defer_loading *.output_schema *<input_audio>
            *<input_video_reference> *<input_file>.detail input<compaction_trigger> input<reasoning_deadline>
            input<configuration_update> input<current_time_reminder>""",
    },
    "gemini": {
        WRONG_ROLE: "systemInstruction.parts.*",
        SETTING: "*.codeExecutionResult.* *.executableCode.* tools.googleSearch.*",
        VERSION: "tools.googleSearchRetrieval tools.googleMaps tools.computerUse *.toolCall *.toolResponse",
        VALUE: "safetySettings.* *=*UNSPECIFIED *.thinkingLevel=XHIGH",
        ACCOUNT: "tools.fileSearch",
        REMOTE: "tools.mcpServers",
        CLOUD: """labels *Metadata *.displayName *.mediaProcessing *audioT* *.partialArgs *.willContinue
            *.scheduling *.behavior *.speechConfig *.translationConfig *.routingConfig *.modelSelectionConfig
            *.enableAffectiveDialog *.responseModalities=* *.streamFunctionCallArguments tools.retrieval
            tools.*Search *.functionResponse.parts.fileData""",
        NOT_YET: """*.mediaResolution *.responseFormat *.enableEnhancedCivicAnswers serviceTier
            *.retrievalConfig *.includeServerSideToolInvocations tools.functionDeclarations.response*""",
    },
    "ollama": {
        RUNTIME: """options.embedding_only options.f16_kv options.logits_all options.low_vram options.main_gpu
            options.mirostat* options.num_* options.numa options.penalize_newline options.tfs_z
            options.typical_p options.use_m* options.vocab_only""",
        NOT_YET: "tools.function.parameters.items",
    },
}
