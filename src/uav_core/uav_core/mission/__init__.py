"""What is to be flown: flights, zones, changes and routes, in metres and seconds."""
