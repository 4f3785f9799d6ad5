"""Made-up keys, in the ways in which people write them. Drawn when needed, so that no file holds one."""

import json
import random
import re
import string
import textwrap
from collections.abc import Iterator

_ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "h": "0123456789abcdef",
    "l": string.ascii_letters,
    "u": string.ascii_uppercase + "234567",
}
_SHAPED = (
    "sk-ant-api03-|a93 sk-proj-|a120 sk-or-v1-|h64 sk-|a48 sk-|h32 AIza|a35 AKIA|u16 ABSK|b120 gsk_|a52 "
    "xai-|a80 hf_|l34 pplx-|a48 r8_|a37 nvapi-|a64 csk-|a48 fw_|a24 tvly-|a32 lsv2_pt_|h32 ghp_|a36 "
    "github_pat_|a82 glpat-|a20 xoxb-1234567890-|a24 sk_live_|a24 rk_test_|a24 whsec_|a32 npm_|a36 "
    "pypi-AgEIcHlwaS5vcmc|a60 dapi|h32 dop_v1_|h64 SG.|a66 hvs.|a90 lin_api_|a40 ntn_|a46 shpat_|h32 "
    "GOCSPX-|a28 ya29.|a60 AGE-SECRET-KEY-1|u58 glsa_|a41 dckr_pat_|a27 sntryu_|h64"
)
_SHAPELESS = "|h32 |a40 |b40 |l32 prod-|a20"
_PASSWORDS = ("Tr0ub4dor&3x", "p@ssW0rd!2031", "harbour-Lantern-77", "sk-1234x")
_ANYWHERE = (
    "I was given KEY, is it valid?",
    'client = Client("KEY")',
    "ERROR 401 for\tKEY\n",
    json.dumps({"rows": [{"n": n} for n in range(2500)], "v": "KEY"}, separators=(",", ":")),
    json.dumps(json.dumps({"log": "first\nKEY\n"})),
)
_NAMED = (
    "OPENAI_KEY=KEY",
    "LITELLM_MASTER_KEY=KEY\nPORT=4000",
    "export ANTHROPIC_AUTH_TOKEN='KEY'",
    'export AWS_SECRET_ACCESS_KEY="KEY"',
    "set AZURE_API_KEY=KEY",
    'setx MISTRAL_API_KEY "KEY"',
    "set -gx COHERE_API_KEY KEY",
    '$env:OPENAI_API_KEY = "KEY"',
    "ENV SERVICE_TOKEN KEY",
    "docker run -e OPENAI_API_KEY_2=KEY image",
    "API_KEY=${API_KEY:-KEY}",
    "serve --api-key KEY --port 1",
    "serve --master-key=KEY",
    "login --token 'KEY'",
    '["serve", "--api-key", "KEY"]',
    "aws configure set aws_secret_access_key KEY",
    'curl -H "x-api-key: KEY" localhost',
    "curl -H 'Authorization: Bearer KEY' localhost",
    "Authorization: Token KEY",
    "curl -u admin:KEY localhost",
    'os.environ["OPENAI_API_KEY"] = "KEY"',
    "os.environ.setdefault('GROQ_API_KEY', 'KEY')",
    'os.getenv("API_KEY", "KEY")',
    'OpenAI(api_key="KEY")',
    'api_key: str = "KEY"',
    "{'client_secret': 'KEY'}",
    "const apiKey = `KEY`;",
    'process.env.API_KEY || "KEY"',
    'const token: string = "KEY";',
    'apiKey := "KEY"',
    "'api_key' => 'KEY',",
    '.apiKey("KEY")',
    '#define API_KEY "KEY"',
    "general_settings:\n  master_key: KEY\n",
    "- name: OPENAI_API_KEY\n  value: KEY",
    '{"name": "API_TOKEN", "value": "KEY"}',
    'api_keys = ["KEY"]',
    "api-keys:\n  - KEY\n",
    "aws_secret_access_key = KEY",
    "spring.datasource.password=KEY",
    "<apiKey>KEY</apiKey>",
    '<add key="ApiKey" value="KEY" />',
    "//host/:_authToken=KEY",
    "Endpoint=sb://host/;SharedAccessKey=KEY;Path=a",
    "machine host login me password KEY",
    json.dumps({"output": json.dumps({"access_token": "KEY"})}),
    "My API key is KEY.",
)
_PASSWORD_PLACES = (
    "DB_PASSWORD=KEY",
    'password = "KEY"',
    "password: KEY",
    "psql --password 'KEY'",
    "MASTER_KEY='KEY'",
)


def planted(seed: int = 0) -> Iterator[tuple[str, str]]:
    """Each key, and a text that holds it."""
    chance = random.Random(seed)

    def drawn(recipe: str) -> str:
        prefix, _, rest = recipe.partition("|")
        return prefix + "".join(chance.choices(_ALPHABETS[rest[0]], k=int(rest[1:])))

    for recipes, places in ((_SHAPED, _ANYWHERE), (_SHAPELESS, _NAMED)):
        for recipe in recipes.split():
            for place in places:
                yield (key := drawn(recipe)), re.sub(r"(?<!_)KEY", key, place)
    for password in _PASSWORDS:
        for place in _PASSWORD_PLACES:
            yield password, password.join(place.rsplit("KEY", 1))
    for url in ("postgresql://app:{}@db/app", "redis://:{}@cache", "https://host/v1?key={}&alt=sse"):
        yield (key := drawn("|a24")), url.format(key)
    for kind in ("", "RSA ", "OPENSSH ", "EC "):
        lines = textwrap.wrap(drawn("|b400"), 64)
        pem = "\n".join([f"-----BEGIN {kind}PRIVATE KEY-----", *lines, f"-----END {kind}PRIVATE KEY-----"])
        for text in (pem, json.dumps({"pem": pem}), textwrap.indent(pem, "    "), pem[:300]):
            yield lines[2], text
