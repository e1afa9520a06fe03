"""What runs on web servers: nginx's configuration and Lua, and Flume's configuration."""
