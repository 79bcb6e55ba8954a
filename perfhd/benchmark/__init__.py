"""`perfhd benchmark`: every speed that the project claims, measured side by side on the simulated benchmark."""
