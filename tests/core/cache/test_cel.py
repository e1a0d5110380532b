"""Device selectors. In an expression here, `A` and `C` are the GPU's attributes and capacities."""

import re
import subprocess
import sys
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from extender.core.api.records import Device
from extender.core.cache.claims.cel import Verdict, evaluate
from extender.core.cache.claims.cel.program import Program

DRIVER = "gpu.nvidia.com"


def gpu(**changes):
    values = {"type": "gpu", "productName": "NVIDIA H100", "index": 3, "ecc": True, "uuid": "GPU-0"}
    return Device(
        "gpu-0",
        attributes=tuple(sorted((f"{DRIVER}/{k}", v) for k, v in (values | changes).items())),
        versions=((f"{DRIVER}/driverVersion", "550.54.15"),),
        capacities=((f"{DRIVER}/memory", str(80 * 2**30 * 10**9)),),
    )


def spelled(expression):
    fields = {"A": f"device.attributes['{DRIVER}']", "C": f'device.capacity["{DRIVER}"]'}
    return re.sub(r"(?<!\\)\b[AC]\b", lambda match: fields[match[0]], expression)


def verdict(expression, device=None, driver=DRIVER):
    return evaluate(spelled(expression), driver, device or gpu())


@pytest.mark.parametrize(
    "expression",
    [
        "device.driver == 'gpu.nvidia.com' && A.type == \"gpu\"",
        "(A.type == 'mig' || A['type'] != 'vfio') && !(A.index < 3)",
        "A.index <= 3 && A.index >= 3 && A.index > -1 && A.type < 'h'",
        "A.productName.matches('(?i)h100|h200')",
        r"'a\x00b' != 'a' && size('a\x00b') == 3 && '\xe9' == 'é' && 'É'.lowerAscii() == 'É'",
        "9223372036854775807 > 9223372036854775806 && -9223372036854775808 < 0",
        "A.ecc // a comment\n",
        "A.index != '3' && A.ecc != 1 && !(A.ecc in [1])",
        "A.index % 2 == 1 && A.index + 1 == 4 && (A.ecc ? 1 : 2) == 1",
        "A.type in ['mig', 'gpu'] && 'type' in A && !('profile' in A)",
        "has(A.type) && has(A.driverVersion) && has(C.memory) && !has(A.profile)",
        "device.attributes[device.driver].type == 'gpu'",
        "!device.allowMultipleAllocations",
        "A.productName.lowerAscii().matches('^.*h[0-9]{3}.*$')",
        "!A.uuid.matches('^GPU-[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$')",
        "A.productName.startsWith('NV') && A.productName.endsWith('0') && A.uuid.contains('-')",
        "size(A.type) == 3 && 'é'.size() == 1 && size(A) == 6 && size([1]) == 1",
        "C.memory.isGreaterThan(quantity('80G')) && C.memory.isLessThan(quantity('1Ti'))",
        "C.memory.compareTo(quantity('80Gi')) == 0 && C.memory.compareTo(quantity('9')) == 1",
        "C.memory == quantity('81920Mi') && C.memory != quantity('80G')",
        "C.memory in [quantity('40Gi'), quantity('80Gi')]",
        "A.driverVersion.compareTo(semver('550.100.0')) == -1",
        "A.driverVersion == semver('550.54.15+build.1')",
        "A.driverVersion.major() == 550 && A.driverVersion.minor() > A.driverVersion.patch()",
        "cel.bind(g, A, g.type == 'gpu' && cel.bind(g, C, has(g.memory)))",
        "['H100', 'H200'].exists(model, A.productName.contains(model))",
        "A.all(name, name != '') && [1, 3].exists_one(i, i == A.index)",
        "A.profile == '1g.5gb' || A.ecc",
        " || ".join(f"A.uuid == 'GPU-{n}'" for n in range(32)),
        f"A.uuid in {[f'GPU-{n}' for n in range(200)]}",
    ],
    ids=lambda expression: expression[:60],
)
def test_selector_that_holds_is_yes_and_its_negation_is_no(expression):
    assert verdict(expression) is Verdict.YES
    assert verdict(f"!({expression})") is Verdict.NO


def test_device_of_another_driver_is_no_although_it_lacks_the_attribute():
    selector = "device.driver == 'gpu.nvidia.com' && A.type == 'gpu'"
    assert verdict(selector, Device("eth0"), "net.example.com") is Verdict.NO


@pytest.mark.parametrize(
    "expression",
    [
        "has(device.attributes['other'].type)",
        "'memory' in device.capacity['other']",
        "size(device.attributes[A.type]) > 0",
        "'other' in device.attributes || has(device.attributes['other'].type)",
    ],
)
def test_unknown_domain_is_an_empty_map(expression):
    assert verdict(expression) is Verdict.NO


def test_versions_are_ordered_as_semantic_versioning_says():
    labels = ["-2", "-10", "-a", "-a.1", "-a.b", "-b", "-b.2", "-b.11", ""]
    for low, high in combinations([*(f"1.9.0{each}" for each in labels), "1.10.0"], 2):
        assert verdict(f"semver('{low}').isLessThan(semver('{high}'))") is Verdict.YES
        assert verdict(f"semver('{low}').isGreaterThan(semver('{high}'))") is Verdict.NO


@pytest.mark.parametrize(
    "expression",
    [
        "",
        "A.type ==",
        "'\ud800' == ''",
        "A.profile == '1g.5gb'",
        "device.attributes['other'].type == 'gpu'",
        "A.type",
        "A.index",
        "A",
        "A.index && true",
        "A.type < 1",
        "A.ecc < 2",
        "A.index / 0 == 1",
        "A.type.matches('(')",
        "true || nobody",
        "true || A.type.shout()",
        "A.?type.orValue('') == 'gpu'",
        "has(device.attributes.other)",
        "A.driverVersion == '550.54.15'",
        "A.driverVersion == b'v550.54.15'",
        "A.driverVersion <= A.driverVersion",
        "A.driverVersion + A.driverVersion == A.driverVersion",
        "A.driverVersion.startsWith(A.driverVersion)",
        "A.driverVersion.contains('550')",
        "A.driverVersion.matches('550')",
        "size(A.driverVersion) > 0",
        "A.driverVersion.isLessThan(C.memory)",
        "A.index.isLessThan(A.index)",
        "C.memory.major() == 1",
        "C.memory == quantity('80 Gi')",
        "C.memory == quantity(' 80Gi')",
        "quantity('16Ei') == quantity('32Ei')",
        "quantity(C.memory) == C.memory",
        "semver('550.54') == A.driverVersion",
        "semver('550.054.15') == A.driverVersion",
        "semver(A.driverVersion) == A.driverVersion",
    ],
    ids=ascii,
)
def test_error_or_unknown_form_is_unknown_and_prints_nothing(expression, capfd):
    assert verdict(expression) is Verdict.UNKNOWN
    assert verdict(f"!({expression})") is Verdict.UNKNOWN
    assert capfd.readouterr() == ("", "")


def test_device_with_an_unreadable_version_is_unknown():
    device = replace(gpu(), versions=((f"{DRIVER}/driverVersion", "new"),))
    assert verdict("A.driverVersion.major() > 1", device) is Verdict.UNKNOWN


def test_attribute_with_a_nul_is_not_mistaken_for_its_beginning():
    assert verdict("A.type == 'gpu'", gpu(type="gpu\0x")) is Verdict.UNKNOWN


BEYOND_BOUNDS = {
    "length": "true" + " " * 10240,
    "parentheses": "(" * 5000 + "true" + ")" * 5000,
    "sum": "+".join("1" * 5000) + " > 0",
    "terms": "||".join(["1==1"] * 1500),
    "loops": "[1,2,3,4,5,6,7,8,9].all(x, " * 12 + "true" + ")" * 12,
    "doubled string": "cel.bind(x, 'ab', " + "cel.bind(x, x + x, " * 12 + "x != ''" + ")" * 13,
    "doubled list": "cel.bind(x, [1], " + "cel.bind(x, [x, x], " * 12 + "x in [x]" + ")" * 13,
    "long string in a loop": f"A.all(x, '{'a' * 9000}'.lowerAscii() != x)",
    "order of a map": "A.map(name, name)[0] == 'ecc'",
    "repeats": "A.type.matches('((a?){30}){30}')",
    "repeat that ignores case": r"A.type.matches(r'(?i)\W{170}')",
    "unicode class": r"A.type.matches(r'\pL')",
    "computed pattern": "A.type.matches(A.type)",
    "exponent": "C.memory.isLessThan(quantity('1e999999999'))",
}


@pytest.mark.parametrize("name", BEYOND_BOUNDS)
def test_selector_beyond_our_bounds_is_unknown(name):
    assert verdict(BEYOND_BOUNDS[name]) is Verdict.UNKNOWN


def test_pattern_that_would_backtrack_for_years_is_answered():
    assert verdict("A.uuid.matches('^(a+)+$')", gpu(uuid="a" * 63 + "b")) is Verdict.NO


@pytest.mark.parametrize(
    "expression",
    [
        "A.type == 'gpu' && C.memory == quantity('80Gi')",
        "cel.bind(g, device.attributes[device.driver], 'type' in g && g['type'] == 'gpu')",
    ],
)
def test_devices_that_differ_only_in_what_is_not_read_share_one_evaluation(expression, monkeypatch):
    assert verdict(expression) is Verdict.YES
    monkeypatch.delattr(Program, "run")
    assert verdict(expression, gpu(uuid="GPU-1", pciBusID="0000:01:00.0")) is Verdict.YES


@pytest.mark.parametrize(
    "expression",
    [
        "has(A.extra)",
        "'\\x65xtra' in A",
        "'EXTRA'.lowerAscii() in A",
        "size(A) == 7",
        "A.exists(name, name.startsWith('ex'))",
        "cel.bind(d, device, has(d.attributes[d.driver].extra))",
        "cel.bind(name, 'type', ['extra'].all(name, name in A))",
        "['gpu.nvidia.com'].all(domain, has(device.attributes[domain].extra))",
    ],
)
def test_attribute_that_is_read_indirectly_still_tells_devices_apart(expression):
    assert verdict(expression) is Verdict.NO
    assert verdict(expression, gpu(extra=1)) is Verdict.YES


def test_verdict_is_not_shared_between_true_and_one():
    assert verdict("A.ecc == 1", gpu(ecc=1)) is Verdict.YES
    assert verdict("A.ecc == 1", gpu(ecc=True)) is Verdict.NO


def test_verdict_is_not_shared_between_drivers_or_with_a_shareable_device():
    selector = "device.driver == 'gpu.nvidia.com' && !device.allowMultipleAllocations"
    assert verdict(selector) is Verdict.YES
    assert verdict(selector, driver="other") is Verdict.NO
    assert verdict(selector, replace(gpu(), is_shareable=True)) is Verdict.NO


LEAVES = ["device", "x", "A", "A.type", "A.ecc", "A.driverVersion", "C.memory", "1", "''", "1.5"]
FORMS = [
    *(f"(#) {each} (#)" for each in ("==", "<", "&&", "||", "in", "+", "%")),
    *(f"(#).{each}(#)" for each in ("compareTo", "matches", "contains", "size", "quantity")),
    *("(#)[#]", "[#, #]", "{#: #}", "(#).all(x, #)", "cel.bind(x, #, #)", "has((#).a) ? 1 : (#)"),
]
EXPRESSIONS = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.builds(
        lambda form, left, right: form.replace("#", left, 1).replace("#", right),
        *(st.sampled_from(FORMS), inner, inner),
    ),
    max_leaves=8,
)


@given(EXPRESSIONS | st.text())
def test_any_expression_gets_a_verdict(expression):
    assert verdict(expression) in Verdict


def test_library_is_not_loaded_until_a_selector_is_evaluated():
    code = "import sys, extender.core.cache.claims.cel; sys.exit('cel_expr_python' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
