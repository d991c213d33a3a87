"""The back ends: what tilechol needs of each array framework."""
