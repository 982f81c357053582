"""Trains the layout network on generated pages: `make train-layout`."""
