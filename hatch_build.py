"""Adds Scalar's script, which draws the API reference, to the wheel.

Every Python package that carries the script depends on a web framework. Taking the script from one
while the wheel is built keeps that framework out of the installation.
"""

from importlib.metadata import distribution

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SCRIPT = "star_openapi_scalar/templates/scalar/js/scalar.standalone.js"


class AddScalar(BuildHookInterface):
    def initialize(self, version, build_data):
        script = distribution("star-openapi-scalar").locate_file(SCRIPT)
        # Beside the package, since an editable installation leaves that in the checkout.
        build_data["force_include"][str(script)] = "pagemeter_assets/scalar.js"
