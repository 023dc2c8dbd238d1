AWSTemplateFormatVersion: "2010-09-09"
Description: What a Relatune cluster needs from AWS, and what outlives it. Its outputs go into cluster.yaml.

Parameters:
  Vpc: {Type: "AWS::EC2::VPC::Id"}
  Subnet: {Type: "AWS::EC2::Subnet::Id", Description: "The head's subnet. It must assign public addresses"}
  WorkerSubnets: {Type: "List<AWS::EC2::Subnet::Id>", Description: "Such subnets, in zones that have g5 or g6 instances"}
  SshFrom: {Type: String, Description: "The addresses that may use SSH, such as 203.0.113.7/32"}

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
  FileSystem:
    Type: AWS::EFS::FileSystem
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties: {Encrypted: true, ThroughputMode: elastic}
  MountTarget:
    Type: AWS::EFS::MountTarget
    Properties:
      FileSystemId: !Ref FileSystem
      SubnetId: !Ref Subnet
      SecurityGroups: [!Ref SecurityGroup]
  SecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: SSH from outside, and anything between members
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: !Ref SshFrom}
  BetweenMembers:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: {GroupId: !Ref SecurityGroup, IpProtocol: "-1", SourceSecurityGroupId: !Ref SecurityGroup}
  UseBucket:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:ListBucket, s3:GetBucketLocation, s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: ec2.amazonaws.com}}]
      ManagedPolicyArns: [!Ref UseBucket]
  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: ec2.amazonaws.com}}]
      ManagedPolicyArns: [!Ref UseBucket]
      Policies:
        - PolicyName: autoscale
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [ec2:Describe*, ec2:RunInstances, ec2:CreateTags, ec2:DeleteTags]
                Resource: "*"
              - Effect: Allow
                Action: ec2:TerminateInstances
                Resource: "*"
                Condition: {"Null": {"aws:ResourceTag/ray-cluster-name": "false"}}
              - Effect: Allow
                Action: ssm:GetParameters
                Resource: !Sub "arn:${AWS::Partition}:ssm:*::parameter/aws/service/*"
              - {Effect: Allow, Action: "iam:PassRole", Resource: !GetAtt WorkerRole.Arn}
              - Effect: Allow
                Action: iam:CreateServiceLinkedRole
                Resource: "*"
                Condition: {StringEquals: {"iam:AWSServiceName": spot.amazonaws.com}}
  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {Roles: [!Ref WorkerRole]}
  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {Roles: [!Ref HeadRole]}

Outputs:
  Bucket: {Value: !Ref Bucket}
  FileSystem: {Value: !GetAtt MountTarget.IpAddress}
  Subnet: {Value: !Ref Subnet}
  WorkerSubnets: {Value: !Join [", ", !Ref WorkerSubnets]}
  SecurityGroup: {Value: !Ref SecurityGroup}
  HeadProfile: {Value: !Ref HeadProfile}
  WorkerProfile: {Value: !Ref WorkerProfile}
