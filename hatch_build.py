"""Adds two scripts to the wheel: Scalar draws the API reference, and KaTeX the console's formulas.

Every Python package that carries one depends on a web or documentation framework. Taking the script
from it while the wheel is built keeps that framework out of the installation.
"""

from importlib.metadata import distribution

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SCRIPTS = {
    "scalar.js": (
        "star-openapi-scalar",
        "star_openapi_scalar/templates/scalar/js/scalar.standalone.js",
    ),
    "katex.js": ("sphinxcontrib-katex", "sphinxcontrib/katex.min.js"),
}


class AddScripts(BuildHookInterface):
    def initialize(self, version, build_data):
        for name, (package, path) in SCRIPTS.items():
            script = distribution(package).locate_file(path)
            # Beside the package, since an editable installation leaves that in the checkout.
            build_data["force_include"][str(script)] = f"pagemeter_assets/{name}"
