"""What training any model needs: the loop, optimisers, devices, weights and hub models."""
