AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  AVF Pipeline on AWS: a private bucket, an EMR Serverless application, the job's role and the
  policy for Airflow. Optionally, what the two EMR on EC2 targets need.

Parameters:
  AirflowRoleName:
    Type: String
    Default: ""
    Description: The role that Airflow runs as. Leave empty to attach AirflowPolicy yourself.
  SourceBucket:
    Type: String
    Default: ""
    AllowedPattern: "^[a-z0-9.-]*$"
    Description: Another bucket to read data from. Leave empty if data comes to the new bucket's data/.
  SourceKeyArn:
    Type: String
    Default: ""
    AllowedPattern: "^(arn:[a-z-]+:kms:.+:key/.+)?$"
    Description: The KMS key that SourceBucket is encrypted with, if it has its own.
  GlueDatabase:
    Type: String
    Default: ""
    Description: The Glue database whose Iceberg tables are sources, if any.
  ReleaseLabel:
    Type: String
    Default: emr-7.13.0
    AllowedPattern: "^emr-(7\\.[1-9]|spark-).*$"
    Description: emr-7.1.0 or later, for Python 3.11.
  Architecture:
    Type: String
    Default: X86_64
    AllowedValues: [X86_64, ARM64]
  MaximumCores:
    Type: Number
    Default: 16
    MinValue: 4
    Description: The most vCPUs that all Serverless jobs may use at once. A new account's quota is 16.
  MaximumMemoryGB:
    Type: Number
    Default: 80
    MinValue: 20
    Description: 5 for each of MaximumCores.
  ConcurrentJobs:
    Type: Number
    Default: 2
    MinValue: 1
    Description: How many jobs run at once, streams included. Each needs 4 vCPUs or more.
  SubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Private subnets for the Serverless jobs, to reach Kafka. They need a route to S3.
  SecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
    Description: With SubnetIds, the jobs' security groups, which the brokers must admit.
  KafkaClusterArn:
    Type: String
    Default: ""
    AllowedPattern: "^(arn:[a-z-]+:kafka:.+:cluster/.+)?$"
    Description: The MSK cluster whose topics streams read, signing in with IAM.
  TransientClusters:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Create the roles of the emr target, which starts a cluster for each job.
  ClusterId:
    Type: String
    Default: ""
    AllowedPattern: "^(j-[0-9A-Z]+)?$"
    Description: The running cluster that the emr-cluster target adds its steps to.

Conditions:
  HasAirflowRole: !Not [!Equals [!Ref AirflowRoleName, ""]]
  HasSourceBucket: !Not [!Equals [!Ref SourceBucket, ""]]
  HasSourceKey: !Not [!Equals [!Ref SourceKeyArn, ""]]
  HasGlueDatabase: !Not [!Equals [!Ref GlueDatabase, ""]]
  HasSubnets: !Not [!Equals [!Join ["", !Ref SubnetIds], ""]]
  HasKafka: !Not [!Equals [!Ref KafkaClusterArn, ""]]
  HasCluster: !Not [!Equals [!Ref ClusterId, ""]]
  StartsClusters: !Equals [!Ref TransientClusters, "true"]

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls:
        Rules: [{ObjectOwnership: BucketOwnerEnforced}]
      LifecycleConfiguration:
        Rules:
          - Id: uploads-of-killed-tasks
            Status: Enabled
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 2}
          - Id: spark-logs
            Status: Enabled
            Prefix: store/spark-logs/
            ExpirationInDays: 30

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: OnlyOverTls
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  Application:
    Type: AWS::EMRServerless::Application
    Properties:
      Name: !Ref AWS::StackName
      Type: Spark
      ReleaseLabel: !Ref ReleaseLabel
      Architecture: !Ref Architecture
      AutoStartConfiguration: {Enabled: true}
      AutoStopConfiguration: {Enabled: true, IdleTimeoutMinutes: 5}
      MaximumCapacity:
        Cpu: !Sub "${MaximumCores} vCPU"
        Memory: !Sub "${MaximumMemoryGB} GB"
      # Further jobs queue. A job past the capacity would fail, so each keeps to an equal share.
      SchedulerConfiguration: {MaxConcurrentRuns: !Ref ConcurrentJobs, QueueTimeoutMinutes: 720}
      NetworkConfiguration: !If
        - HasSubnets
        - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
        - !Ref AWS::NoValue

  JobPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read the data, and read and write the store, except for the job's own code.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:ListBucket]
            Resource:
              - !GetAtt Bucket.Arn
              - !Sub "${Bucket.Arn}/*"
              - !If [HasSourceBucket, !Sub "arn:${AWS::Partition}:s3:::${SourceBucket}", !Ref AWS::NoValue]
              - !If [HasSourceBucket, !Sub "arn:${AWS::Partition}:s3:::${SourceBucket}/*", !Ref AWS::NoValue]
          - !If
            - HasSourceKey
            - {Effect: Allow, Action: kms:Decrypt, Resource: !Ref SourceKeyArn}
            - !Ref AWS::NoValue
          - !If
            - HasGlueDatabase
            - Effect: Allow
              Action: glue:GetTable
              Resource:
                - !Sub "arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog"
                - !Sub "arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/${GlueDatabase}"
                - !Sub "arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/${GlueDatabase}/*"
            - !Ref AWS::NoValue
          - Effect: Allow
            Action: [s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: [!Sub "${Bucket.Arn}/store/*", !Sub "${Bucket.Arn}/alerts/*"]
          - Effect: Deny
            Action: [s3:PutObject, s3:DeleteObject]
            Resource: !Sub "${Bucket.Arn}/store/bundles/*"
          - !If
            - HasKafka
            - Effect: Allow
              Action:
                - kafka-cluster:Connect
                - kafka-cluster:DescribeTopic
                - kafka-cluster:ReadData
                - kafka-cluster:DescribeGroup
                - kafka-cluster:AlterGroup
              # A topic's and a group's ARN are the cluster's, with another word and one more name.
              Resource:
                - !Ref KafkaClusterArn
                - !Sub ["${Arn}/*", {Arn: !Join [":topic/", !Split [":cluster/", !Ref KafkaClusterArn]]}]
                - !Sub ["${Arn}/*", {Arn: !Join [":group/", !Split [":cluster/", !Ref KafkaClusterArn]]}]
            - !Ref AWS::NoValue

  JobRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [!Ref JobPolicy]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: emr-serverless.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}
              ArnLike: {aws:SourceArn: !GetAtt Application.Arn}

  AirflowPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read the data, keep the store, and run the job on the Serverless application.
      Roles: !If [HasAirflowRole, [!Ref AirflowRoleName], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:ListBucket]
            Resource:
              - !GetAtt Bucket.Arn
              - !Sub "${Bucket.Arn}/*"
              - !If [HasSourceBucket, !Sub "arn:${AWS::Partition}:s3:::${SourceBucket}", !Ref AWS::NoValue]
              - !If [HasSourceBucket, !Sub "arn:${AWS::Partition}:s3:::${SourceBucket}/*", !Ref AWS::NoValue]
          - !If
            - HasSourceKey
            - {Effect: Allow, Action: kms:Decrypt, Resource: !Ref SourceKeyArn}
            - !Ref AWS::NoValue
          - !If
            - HasGlueDatabase
            - Effect: Allow
              Action: glue:GetTable
              Resource:
                - !Sub "arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog"
                - !Sub "arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/${GlueDatabase}"
                - !Sub "arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/${GlueDatabase}/*"
            - !Ref AWS::NoValue
          - Effect: Allow
            Action: [s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: !Sub "${Bucket.Arn}/store/*"
          - Effect: Allow
            Action:
              - emr-serverless:GetApplication
              - emr-serverless:StartJobRun
              - emr-serverless:ListJobRuns
              - emr-serverless:GetJobRun
              - emr-serverless:CancelJobRun
            Resource: [!GetAtt Application.Arn, !Sub "${Application.Arn}/jobruns/*"]
          - Effect: Allow
            Action: [servicequotas:GetServiceQuota, servicequotas:GetAWSDefaultServiceQuota]
            Resource: "*"
          - Effect: Allow
            Action: iam:PassRole
            Resource: !GetAtt JobRole.Arn
            Condition:
              StringEquals: {iam:PassedToService: emr-serverless.amazonaws.com}
          - !If
            - HasCluster
            - Effect: Allow
              Action:
                - elasticmapreduce:DescribeCluster
                - elasticmapreduce:AddJobFlowSteps
                - elasticmapreduce:ListSteps
                - elasticmapreduce:DescribeStep
                - elasticmapreduce:CancelSteps
              Resource: !Sub "arn:${AWS::Partition}:elasticmapreduce:${AWS::Region}:${AWS::AccountId}:cluster/${ClusterId}"
            - !Ref AWS::NoValue

  NodeRole:
    Type: AWS::IAM::Role
    Condition: StartsClusters
    Properties:
      ManagedPolicyArns: [!Ref JobPolicy]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: !Sub "ec2.${AWS::URLSuffix}"}
            Action: sts:AssumeRole

  NodeProfile:
    Type: AWS::IAM::InstanceProfile
    Condition: StartsClusters
    Properties:
      Roles: [!Ref NodeRole]

  EmrServiceRole:
    Type: AWS::IAM::Role
    Condition: StartsClusters
    Properties:
      ManagedPolicyArns:
        - !Sub "arn:${AWS::Partition}:iam::aws:policy/service-role/AmazonEMRServicePolicy_v2"
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: elasticmapreduce.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}
      Policies:
        # The managed policy may pass only a role named EMR_EC2_DefaultRole.
        - PolicyName: pass-the-node-role
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: iam:PassRole
                Resource: !GetAtt NodeRole.Arn

  AirflowClusterPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: StartsClusters
    Properties:
      Description: Start clusters tagged avf-pipeline, and watch and terminate those.
      Roles: !If [HasAirflowRole, [!Ref AirflowRoleName], !Ref AWS::NoValue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # RunJobFlow sets the idle time-out, and AWS does not say that the tag is there by then.
          - Effect: Allow
            Action: [elasticmapreduce:ListClusters, elasticmapreduce:PutAutoTerminationPolicy]
            Resource: "*"
          - Effect: Allow
            Action: [elasticmapreduce:RunJobFlow, elasticmapreduce:AddTags]
            Resource: "*"
            Condition:
              StringEquals: {aws:RequestTag/avf-pipeline: "true"}
          - Effect: Allow
            Action:
              - elasticmapreduce:DescribeCluster
              - elasticmapreduce:ListSteps
              - elasticmapreduce:TerminateJobFlows
            Resource: !Sub "arn:${AWS::Partition}:elasticmapreduce:${AWS::Region}:${AWS::AccountId}:cluster/*"
            Condition:
              StringEquals: {aws:ResourceTag/avf-pipeline: "true"}
          - Effect: Allow
            Action: iam:PassRole
            Resource: [!GetAtt EmrServiceRole.Arn, !GetAtt NodeRole.Arn]
          - Effect: Allow
            Action: iam:CreateServiceLinkedRole
            Resource: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/aws-service-role/elasticmapreduce.amazonaws.com/*"
            Condition:
              StringEquals: {iam:AWSServiceName: elasticmapreduce.amazonaws.com}

Outputs:
  Store:
    Description: The data set's store.
    Value: !Sub "s3://${Bucket}/store"
  Data:
    Description: A place for source files.
    Value: !Sub "s3://${Bucket}/data"
  Alerts:
    Description: A place for the --out of a stream.
    Value: !Sub "s3://${Bucket}/alerts"
  ApplicationId:
    Description: spark.application_id
    Value: !Ref Application
  JobRole:
    Description: spark.job_role
    Value: !GetAtt JobRole.Arn
  AirflowPolicy:
    Description: Attach to the identity that Airflow runs as.
    Value: !Ref AirflowPolicy
  JobPolicy:
    Description: Attach to the instance profile of an existing cluster.
    Value: !Ref JobPolicy
  ServiceRole:
    Condition: StartsClusters
    Description: spark.service_role
    Value: !Ref EmrServiceRole
  InstanceProfile:
    Condition: StartsClusters
    Description: spark.instance_profile
    Value: !Ref NodeProfile
  AirflowClusterPolicy:
    Condition: StartsClusters
    Description: Also attach to the identity that Airflow runs as.
    Value: !Ref AirflowClusterPolicy
