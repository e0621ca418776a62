"""ROS 2 topics over plain DDS, so that no ROS install is needed."""
