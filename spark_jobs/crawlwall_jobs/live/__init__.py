"""The live job: from Kafka to decisions within seconds."""
