"""What every route is built on: routing, authentication, parameters, errors and delivery."""
